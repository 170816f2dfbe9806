#include "collect/proc/tree.h"

#include <fcntl.h>

#include "base/owned.h"
#include "base/timer.h"
#include "collect/ledger.h"

/* The pause after a walk is a multiple of its cost, so that walking takes under 1% of a CPU. */
#define PAUSE_PER_COST 125
#define LEAST_PAUSE_NS (10 * NS_PER_MS)

/* A process or a thread, as the last walk saw it. */
struct member {
	struct task_label label;
	struct cpu_usage charged;
	uint64_t walk;
	uint64_t clock_ns; /* A process's run time. */
};

struct proc_tree {
	struct collector collector;
	const struct family *family;
	int proc;
	pid_t pid;	    /* This process. */
	struct map members; /* By member_key(). */
	struct ledger ledger;

	uint64_t walk;
	pid_list queue;
	pid_list threads;
	struct cpu_usage least; /* What the whole tree has used, by the last walk. */
};

static uint64_t member_key(const struct task_label *label, bool thread)
{
	return label->id << 1 | thread;
}

/* Brings the member's label up to date. NULL if memory ran out. */
static struct member *member_of(struct proc_tree *self, const struct task_label *label, bool thread)
{
	struct member *member =
		owned_get(&self->members, member_key(label, thread), sizeof(*member));

	if (!member)
		return NULL;
	if (member->label.id != label->id || member->label.birth_ns != label->birth_ns) {
		*member = (struct member){.label = *label};
	} else if (strcmp(member->label.name, label->name) != 0) {
		member->label = *label;
		member->label.since_ns = clock_read_ns(CLOCK_BOOTTIME);
	}
	return member;
}

static int charge(struct proc_tree *self, struct member *member, const struct cpu_usage *grown,
		  struct resource *who, struct cpu *cpu)
{
	cpu_usage_add(&member->charged, grown);
	return who ? ledger_add(&self->ledger, who, cpu, grown) : -ENOMEM;
}

static int charge_thread(struct proc_tree *self, struct member *owner, struct resource *process,
			 const struct task_stat *stat)
{
	struct collection *into = self->collector.into;
	struct cpu_usage now;

	if (proc_read_schedstat(self->proc, owner->label.id, stat->label.id, &now) < 0)
		return 0;
	struct member *member = member_of(self, &stat->label, true);
	struct cpu *cpu = cpus_get(&into->cpus, into->root, stat->cpu);
	if (!member || !cpu)
		return -ENOMEM;

	/* A thread that execs takes the leader's id, and would bring its past along. */
	struct cpu_usage grown = cpu_usage_excess(&now, &member->charged);
	grown.time_ns = MIN(grown.time_ns, excess(owner->clock_ns, owner->charged.time_ns));
	owner->charged.time_ns += grown.time_ns;
	member->walk = self->walk;
	return charge(self, member, &grown,
		      identities_thread(&into->identities, &member->label, process), cpu);
}

/* Charges a process that has run since the last walk. Its threads are in self->threads. */
static int charge_process(struct proc_tree *self, struct member *member,
			  const struct task_stat *stat)
{
	pid_t pid = stat->label.id;
	uint32_t uid;

	if (proc_read_uid(self->proc, pid, &uid) < 0)
		return 0;
	struct resource *process =
		identities_process(&self->collector.into->identities, &member->label, uid, 0);
	struct cpu_usage grown = cpu_usage_excess(&stat->own, &member->charged);
	TRY(charge(self, member, &grown, process, NULL));

	VECTOR_EACH(tid, &self->threads) {
		struct task_stat thread = *stat;
		if (stat->threads == 1 || proc_read_stat(self->proc, pid, *tid, &thread) == 0)
			TRY(charge_thread(self, member, process, &thread));
	}
	return 0;
}

static bool was_visited(const struct proc_tree *self, pid_t pid)
{
	const struct member *member =
		map_get_pointer(&self->members, member_key(&(struct task_label){.id = pid}, false));

	return member && member->walk == self->walk;
}

static int visit(struct proc_tree *self, pid_t pid)
{
	struct task_stat stat;
	uint64_t clock_ns;

	/* Since it was listed, a process may have moved to another parent, or its pid been reused.
	 */
	if (was_visited(self, pid) || proc_read_stat(self->proc, pid, 0, &stat) < 0 ||
	    (stat.parent != self->pid && !was_visited(self, stat.parent)) ||
	    process_read_clock(pid, &clock_ns) < 0)
		return 0;
	struct member *member = member_of(self, &stat.label, false);
	if (!member)
		return -ENOMEM;
	uint64_t before_ns = member->clock_ns;
	member->walk = self->walk;
	member->clock_ns = clock_ns;

	cpu_usage_add(&self->least, &stat.own);
	cpu_usage_add(&self->least, &stat.reaped);
	self->least.time_ns += member->clock_ns + stat.reaped.user_ns + stat.reaped.kernel_ns;

	self->threads.count = 0;
	if ((stat.threads == 1 ? vector_push(&self->threads, pid)
			       : proc_list_threads(self->proc, pid, &self->threads)) == -ENOMEM)
		return -ENOMEM;
	VECTOR_EACH(tid, &self->threads)
		if (proc_list_children(self->proc, pid, *tid, &self->queue) == -ENOMEM)
			return -ENOMEM;
	return member->clock_ns == before_ns ? 0 : charge_process(self, member, &stat);
}

/*
 * Parents come before their children. So a child that is reaped meanwhile can be missed by this
 * walk, but never counted both alone and in its parent.
 */
static int walk(struct proc_tree *self, struct error *err)
{
	int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	self->walk++;
	self->least = self->family->reaped;
	self->queue.count = 0;
	if (proc_list_children(self->proc, self->pid, self->pid, &self->queue) < 0)
		return error_system(err, "cannot list child processes in /proc");
	for (size_t i = 0; i < self->queue.count; i++) {
		pid_t pid = self->queue.items[i];
		if (!map_get(&self->family->strangers, pid) && visit(self, pid) < 0)
			return error_memory(err);
	}

	int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	timer_set(self->collector.fd, 0, MAX(cost_ns * PAUSE_PER_COST, LEAST_PAUSE_NS));
	return 0;
}

/* A member that a walk merely missed must stay, or its past would be charged again. */
static bool has_departed(const void *record, const void *context)
{
	const struct member *member = record;
	const struct proc_tree *self = context;

	return member->walk != self->walk && getpgid(member->label.id) < 0 && errno == ESRCH;
}

static int begin(struct collector *collector, struct error *err)
{
	timer_set(collector->fd, 0, LEAST_PAUSE_NS);
	collection_declare_cpu(collector->into);
	sink_note(collector->into->sink, SINK_ANY_METRIC,
		  "measured without BPF: total CPU time is exact, but its breakdown and cpu.wait "
		  "are sampled, and time between samples may be (unattributed)");
	return 0;
}

static int drain(struct collector *collector, struct error *err)
{
	return walk((struct proc_tree *)collector, err);
}

static int sample(struct collector *collector, struct span tick, struct error *err)
{
	struct proc_tree *self = (struct proc_tree *)collector;

	TRY(walk(self, err));
	ledger_write(&self->ledger, collector->into);
	collection_top_up(collector->into, &self->least);
	owned_drop_if(&self->members, has_departed, self);
	return 0;
}

static void drop(struct collector *collector)
{
	struct proc_tree *self = (struct proc_tree *)collector;

	fd_close(&collector->fd);
	fd_close(&self->proc);
	owned_free(&self->members);
	ledger_free(&self->ledger);
	vector_free(&self->queue);
	vector_free(&self->threads);
	free(self);
}

/* Another pid namespace's /proc would show strangers under our numbers. */
static int check_proc(const struct proc_tree *self, struct error *err)
{
	CLEANUP(vector_free) pid_list children = {0};

	if (!proc_has_our_pids(self->proc) ||
	    proc_list_children(self->proc, self->pid, self->pid, &children) < 0)
		return error_set(err, -ENOENT, "/proc does not show this process's children");
	return 0;
}

int proc_tree_open(struct collection *into, const struct family *family, struct collector **out,
		   struct error *err)
{
	static const struct collector_ops ops = {
		.begin = begin, .drain = drain, .sample = sample, .drop = drop};
	struct proc_tree *self = malloc(sizeof(*self));
	if (!self)
		return error_memory(err);

	*self = (struct proc_tree){
		.collector = {.ops = &ops, .into = into},
		.family = family,
		.proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC),
		.pid = getpid(),
	};
	self->collector.fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	int rc = self->collector.fd < 0 ? error_system(err, "cannot make a timer")
					: check_proc(self, err);
	if (rc < 0)
		drop(&self->collector);
	else
		*out = &self->collector;
	return rc;
}
