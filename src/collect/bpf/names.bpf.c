/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Notes cgroups' names and command lines while they exist, since they may be gone within a tick. */
#include "collect/bpf/mm.h"
#include "collect/bpf/names_report.h"
#include "collect/bpf/owner.bpf.h"

enum {
	LINKS = 8192,
	WAKE_BYTES = 1 << 16,
};

char licence[] SEC("license") = "Dual MIT/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, LINKS);
	__type(key, __u64);
	__type(value, struct cgroup_link);
} links SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} lines SEC(".maps");

/* A report is too big for the stack. Each program has its own, as one can preempt the other. */
enum draft {
	DRAFT_FORK,
	DRAFT_EXEC,
	DRAFT_COUNT,
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, DRAFT_COUNT);
	__type(key, __u32);
	__type(value, struct argv_report);
} drafts SEC(".maps");

/* Every level is looked up, which keeps it from being evicted before those below it. */
static __always_inline void note_cgroup(struct cgroup *cgroup)
{
	for (int depth = 0; depth < CGROUP_MAX_DEPTH; depth++) {
		__u64 key = cgroup_key(cgroup);
		struct cgroup_subsys_state *above = cgroup->self.parent;
		if (!bpf_map_lookup_elem(&links, &key)) {
			struct cgroup_link link = {.parent = above ? cgroup_key(above->cgroup) : 0};
			bpf_probe_read_kernel_str(link.name, sizeof(link.name), cgroup->kn->name);
			bpf_map_update_elem(&links, &key, &link, BPF_NOEXIST);
		}
		if (!above)
			return;
		cgroup = above->cgroup;
	}
}

/* Reads the current task's memory, which a new child has a copy of. It never waits for a page. */
static __always_inline void send_line(struct task_struct *task, __u32 draft)
{
	struct argv_report *report = bpf_map_lookup_elem(&drafts, &draft);
	struct mm_struct___memory *memory = task_memory(task);

	if (!report || !memory || task->group_leader != task)
		return;
	__u64 size = memory->arg_end - memory->arg_start;
	if (size > ARGV_MAX_BYTES)
		size = ARGV_MAX_BYTES;
	owner_read(task, &report->owner);
	if (!report->owner.pid ||
	    bpf_probe_read_user(report->words, size, (void *)memory->arg_start) < 0)
		return;
	bool wake = bpf_ringbuf_query(&lines, BPF_RB_AVAIL_DATA) >= WAKE_BYTES;
	bpf_ringbuf_output(&lines, report, sizeof(report->owner) + size,
			   wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

SEC("tp_btf/task_newtask")
int BPF_PROG(cgroup_at_fork, struct task_struct *task)
{
	note_cgroup(task_cgroup(task));
	return 0;
}

SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(cgroup_at_move, struct cgroup *cgroup, const char *path, struct task_struct *task)
{
	note_cgroup(task_cgroup(task));
	return 0;
}

SEC("iter/task")
int cgroup_sweep(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (task)
		note_cgroup(task_cgroup(task));
	return 0;
}

SEC("tp_btf/task_newtask")
int BPF_PROG(argv_at_fork, struct task_struct *task)
{
	send_line(task, DRAFT_FORK);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(argv_at_exec, struct task_struct *task)
{
	send_line(task, DRAFT_EXEC);
	return 0;
}
