/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The scheduler already counts each thread's run time, wait and switches. These programs only
 * decide whom their growth belongs to, which changes when the thread moves to another CPU or
 * cgroup, or takes another name. So a context switch needs no work, unless it is the thread's last.
 *
 * Growth gathers by CPU in the thread's own storage, which the kernel frees with the thread. The
 * reader sweeps all threads each tick; what cannot wait for that goes through a ring.
 */
#include "collect/bpf/owner.bpf.h"
#include "collect/bpf/report.h"

#define RENAME_GRACE_NS 100000000
#define LOCK_TRIES 512

char licence[] SEC("license") = "Dual MIT/GPL";

struct counters {
	__u64 time_ns;
	__u64 wait_ns;
	__u64 switches;
	__u64 user_ns;
	__u64 kernel_ns;
};

struct account {
	/*
	 * A sweep can meet a hook at the same thread, and neither may block. The loser can mostly
	 * walk away: the winner is taking the very same growth.
	 */
	__u32 locked;
	__u32 open;
	struct counters taken;
	struct cpu_report report;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct account);
} accounts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} reports SEC(".maps");

struct cpu_control control;

static void count_loss(void)
{
	__sync_fetch_and_add(&control.lost, 1);
}

static bool lock(struct account *account)
{
	return __sync_val_compare_and_swap(&account->locked, 0, 1) == 0;
}

/* For what has no second chance. It outlasts a sweep's turn on another CPU. */
static bool lock_patiently(struct account *account)
{
	for (int try = 0; try < LOCK_TRIES; try++)
		if (lock(account))
			return true;
	return false;
}

static void unlock(struct account *account)
{
	__sync_lock_test_and_set(&account->locked, 0);
}

static struct account *find_account(struct task_struct *task)
{
	return bpf_task_storage_get(&accounts, task, 0, 0);
}

static void read_label(struct task_struct *task, const char *name, struct task_label *label)
{
	*label = (struct task_label){
		.id = task_visible_id(task),
		.birth_ns = task->start_boottime,
		.since_ns = control.start_ns,
	};
	bpf_probe_read_kernel_str(label->name, sizeof(label->name), name);
}

static struct counters read_counters(struct task_struct *task)
{
	return (struct counters){
		.time_ns = task->se.sum_exec_runtime,
		.wait_ns = task->sched_info.run_delay,
		.switches = task->nvcsw + task->nivcsw,
		.user_ns = task->utime,
		.kernel_ns = task->stime,
	};
}

/* The leader's label is the process's. */
static void follow_leader(struct task_struct *task, struct account *account)
{
	struct task_struct *leader = task->group_leader;
	struct account *leaders = leader == task ? account : find_account(leader);

	if (leaders && leaders->open)
		account->report.process = leaders->report.thread;
	else if (!account->report.process.id)
		read_label(leader, leader->comm, &account->report.process);
}

static bool is_watched(struct task_struct *task)
{
	__u32 id = task_visible_id(task);

	if (!id || !control.root)
		return id;
	if (id == control.root && task->start_boottime < control.start_ns)
		return true;
	return find_account(task->group_leader) || find_account(task->real_parent);
}

/* Finds the task's account, and opens one if the task is new to us. Never under a queue's lock. */
static struct account *get_account(struct task_struct *task, bool inherited)
{
	struct account *account = find_account(task);

	if (!account) {
		if (!control.start_ns || !(inherited || is_watched(task)))
			return 0;
		/* This also fails if a sweep and a hook both try, and the other wins. */
		account = bpf_task_storage_get(&accounts, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
		if (!account)
			account = find_account(task);
		if (!account) {
			count_loss();
			return 0;
		}
	}
	if (!account->open && lock(account)) {
		/* A tree is counted from its birth, and a host from now. */
		if (!control.root && task->start_boottime < control.start_ns)
			account->taken = read_counters(task);
		/* Its waits before it was let go were for totup's set-up. */
		if (task->start_boottime < control.start_ns)
			account->taken.wait_ns = task->sched_info.run_delay;
		read_label(task, task->comm, &account->report.thread);
		follow_leader(task, account);
		account->report.cgroup = cgroup_key(task_cgroup(task));
		account->open = true;
		unlock(account);
	}
	return account->open ? account : 0;
}

/* Completes the report, and gives its size. */
static __u64 seal(struct task_struct *task, struct cpu_report *report)
{
	__u64 count = report->count;

	report->uid = task->real_cred->uid.val;
	if (task->signal->live.counter == 0)
		report->flags |= REPORT_ENDED;
	return REPORT_SIZE(count < REPORT_MAX_SHARES ? count : REPORT_MAX_SHARES);
}

static void clear(struct cpu_report *report)
{
	report->user_sampled_ns = 0;
	report->kernel_sampled_ns = 0;
	report->flags = 0;
	report->count = 0;
}

static void send(struct task_struct *task, struct cpu_report *report)
{
	if (!report->count && !report->flags)
		return;
	bool wake = report->flags & REPORT_WANTS_SWEEP ||
		    bpf_ringbuf_query(&reports, BPF_RB_AVAIL_DATA) >= control.wake_bytes;
	if (bpf_ringbuf_output(&reports, report, seal(task, report),
			       wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) < 0)
		count_loss();
	clear(report);
}

static struct cpu_share *share_of(struct task_struct *task, struct cpu_report *report, __u32 cpu)
{
	for (int i = 0; i < REPORT_MAX_SHARES && i < report->count; i++)
		if (report->shares[i].cpu == cpu)
			return &report->shares[i];
	if (report->count == REPORT_MAX_SHARES)
		send(task, report);

	struct cpu_share *share = &report->shares[report->count++ % REPORT_MAX_SHARES];
	*share = (struct cpu_share){.cpu = cpu};
	return share;
}

/* Books the counters' growth to the CPU that the thread is on. The account is locked. */
static void settle(struct task_struct *task, struct account *account)
{
	struct counters now = read_counters(task);
	struct counters *taken = &account->taken;
	struct cpu_report *report = &account->report;

	if (now.time_ns == taken->time_ns && now.wait_ns == taken->wait_ns &&
	    now.switches == taken->switches)
		return;

	__u32 cpu = bpf_core_field_exists(task->cpu) ? task->cpu : task->thread_info.cpu;
	struct cpu_share *share = share_of(task, report, cpu);
	share->time_ns += now.time_ns - taken->time_ns;
	share->wait_ns += now.wait_ns - taken->wait_ns;
	share->switches += now.switches - taken->switches;
	report->user_sampled_ns += now.user_ns - taken->user_ns;
	report->kernel_sampled_ns += now.kernel_ns - taken->kernel_ns;
	*taken = now;
}

SEC("tp_btf/task_newtask")
int BPF_PROG(on_new_task, struct task_struct *task)
{
	get_account(task, control.root && find_account(bpf_get_current_task_btf()));
	return 0;
}

/* Exec comes here too. By then a thread other than the leader has taken over the leader's id. */
SEC("tp_btf/task_rename")
int BPF_PROG(on_rename, struct task_struct *task, const char *name)
{
	struct account *account = get_account(task, false);
	if (!account)
		return 0;

	struct task_label label;
	read_label(task, name, &label);
	label.since_ns = bpf_ktime_get_boot_ns();

	bool locked = lock(account);
	if (locked) {
		settle(task, account);
		if (task->group_leader == task && task->signal->live.counter > 1)
			account->report.flags |= REPORT_WANTS_SWEEP;
		send(task, &account->report);
	}
	account->report.thread = label;
	follow_leader(task, account);
	if (locked)
		unlock(account);
	return 0;
}

/* The task has moved already. The other threads of its process learn of that at the next sweep. */
SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(on_cgroup_move, struct cgroup *cgroup, const char *path, struct task_struct *task)
{
	struct account *account = find_account(task);
	__u64 key = cgroup_key(task_cgroup(task));

	if (!account || !account->open || account->report.cgroup == key || !lock_patiently(account))
		return 0;
	settle(task, account);
	if (task->signal->live.counter > 1)
		account->report.flags |= REPORT_WANTS_SWEEP;
	send(task, &account->report);
	account->report.cgroup = key;
	unlock(account);
	return 0;
}

/* The thread is off its CPU, and still belongs to the old one. */
SEC("tp_btf/sched_migrate_task")
int BPF_PROG(on_migrate, struct task_struct *task)
{
	struct account *account = find_account(task);

	if (account && account->open && lock(account)) {
		settle(task, account);
		unlock(account);
	}
	return 0;
}

/* The exit tracepoint is too early: a process may spend seconds freeing its memory after it. */
SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct *task)
{
	if (task->__state != TASK_DEAD)
		return 0;

	struct account *account = find_account(task);
	if (account && account->open && lock_patiently(account)) {
		/* The account stays locked, since nothing more can come. */
		settle(task, account);
		send(task, &account->report);
	} else if (account || (control.start_ns && !control.root && !reader_namespace)) {
		count_loss();
	}
	return 0;
}

/* The kernel skips a hook that it has preempted on the same CPU, so a new name can pass unseen. */
static void check_name(struct task_struct *task, struct task_label *label)
{
	const __u64 *known = (const __u64 *)label->name;
	__u64 actual[2];

	__builtin_memcpy(actual, task->comm, sizeof(actual));
	if (actual[0] == known[0] && actual[1] == known[1])
		return;
	/* The hook comes just before the kernel's own copy. */
	__u64 now_ns = bpf_ktime_get_boot_ns();
	if (now_ns - label->since_ns > RENAME_GRACE_NS) {
		read_label(task, task->comm, label);
		label->since_ns = now_ns;
	}
}

SEC("iter/task")
int sweep(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	if (!task)
		return 0;
	if (!control.start_ns)
		__sync_lock_test_and_set(&control.start_ns, bpf_ktime_get_boot_ns());

	struct account *account = get_account(task, false);
	if (!account || !lock(account))
		return 0;
	struct cpu_report *report = &account->report;
	settle(task, account);
	/* When the reader's buffer is full, the kernel comes back to this task. */
	if (report->count && bpf_seq_write(context->meta->seq, report, seal(task, report)) == 0)
		clear(report);
	if (!report->count) {
		check_name(task, &report->thread);
		report->cgroup = cgroup_key(task_cgroup(task));
		follow_leader(task, account);
	}
	unlock(account);
	return 0;
}
