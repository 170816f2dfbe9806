#include "collect/proc/census.h"

#include <xxhash.h>

#include "base/folder.h"
#include "base/owned.h"

/* Others can move a process that does not run, or page it out, so it is read again this often. */
enum { IDLE_ROUNDS = 16 };

struct thread {
	struct task_label label;
	struct census_process *process;
	struct cpu_usage counted;
	struct task_io io;
	bool has_io;
	uint64_t examined;
};

static void count_io(struct census *census, struct thread *thread, pid_t tid)
{
	struct census_process *process = thread->process;
	struct task_io now;

	if (proc_read_io(census->proc, process->owner.pid, tid, &now) < 0)
		return;
	if (thread->has_io) {
		process->io.read_bytes += excess(now.read_bytes, thread->io.read_bytes);
		process->io.write_bytes += excess(now.write_bytes, thread->io.write_bytes);
		process->io.cancelled_bytes +=
			excess(now.cancelled_bytes, thread->io.cancelled_bytes);
	}
	thread->io = now;
	thread->has_io = true;
}

/* `left_ns` is the process's run time that no thread has taken yet. NULL asks for a baseline. */
static int examine_thread(struct census *census, struct census_process *process,
			  const struct task_stat *whole, pid_t tid, uint64_t *left_ns)
{
	pid_t pid = process->owner.pid;
	struct task_stat stat = *whole;
	struct cpu_usage now = {0};

	struct thread *thread = owned_get(&census->threads, tid, sizeof(*thread));
	if (!thread)
		return -ENOMEM;
	thread->process = process;
	thread->examined = census->round;
	bool scheduled =
		proc_read_schedstat(census->proc, pid, whole->threads > 1 ? tid : 0, &now) == 0;
	if (scheduled && now.switches && !census->is_copy &&
	    memcmp(&now, &thread->counted, sizeof(now)) == 0)
		return 0;
	if (whole->threads > 1 && proc_read_stat(census->proc, pid, tid, &stat) < 0)
		return 0;

	if (thread->label.id != (uint64_t)tid || thread->label.birth_ns != stat.label.birth_ns)
		*thread = (struct thread){
			.process = process, .has_io = left_ns, .examined = census->round};
	else if (strcmp(thread->label.name, stat.label.name) != 0)
		thread->label.since_ns = census->taken_ns;
	stat.label.id = tid;
	stat.label.since_ns = thread->label.since_ns;
	thread->label = stat.label;
	count_io(census, thread, tid);
	if (!left_ns) {
		thread->counted = now;
		return 0;
	}

	/* The thread was read after the process's clock, and the excess waits for the next round.
	 */
	struct cpu_usage grown = cpu_usage_excess(&now, &thread->counted);
	grown.time_ns = now.time_ns || whole->threads > 1 ? MIN(grown.time_ns, *left_ns) : *left_ns;
	*left_ns -= grown.time_ns;
	cpu_usage_add(&thread->counted, &grown);
	return vector_push(&census->runs,
			   (struct census_run){process, thread->label, stat.cpu, grown});
}

static int examine_threads(struct census *census, struct census_process *process,
			   const struct task_stat *stat, bool is_baseline)
{
	pid_t pid = process->owner.pid;
	uint64_t left_ns = process->grown.time_ns;

	census->ids.count = 0;
	if ((stat->threads == 1 ? vector_push(&census->ids, pid)
				: proc_list_threads(census->proc, pid, &census->ids)) == -ENOMEM)
		return -ENOMEM;
	process->examined = census->round;
	VECTOR_EACH(tid, &census->ids)
		TRY(examine_thread(census, process, stat, *tid, is_baseline ? NULL : &left_ns));
	if (!left_ns)
		return 0;
	struct task_label ended = {.id = NUMBER_OF_NOBODY};
	return vector_push(&census->runs,
			   (struct census_run){process, ended, process->cpu, {.time_ns = left_ns}});
}

static void read_owner(struct census *census, struct census_process *process,
		       const struct task_stat *stat)
{
	struct owner *owner = &process->owner;

	if (memcmp(owner->name, stat->label.name, TASK_NAME_SIZE) != 0)
		process->since_ns = *owner->name ? census->taken_ns : 0;
	memcpy(owner->name, stat->label.name, TASK_NAME_SIZE);
	proc_read_uid(census->proc, owner->pid, &owner->uid);

	/* A zombie seems to be in the root of each v1 tree. */
	char *path = stat->is_zombie && process->cgroup
			     ? NULL
			     : proc_read_cgroup(census->proc, owner->pid);
	if (!path)
		return;
	free(process->cgroup);
	process->cgroup = path;
	owner->cgroup = XXH3_64bits(path, strlen(path)) | UINT64_MAX << CGROUP_HIERARCHY_SHIFT;
}

static void count_time(struct census_process *process, const struct task_stat *stat,
		       uint64_t clock_ns, bool is_baseline)
{
	struct cpu_usage *grown = &process->grown;

	if (is_baseline) {
		process->clock_ns = clock_ns;
		process->kernel_ns = stat->own.kernel_ns;
	}
	grown->time_ns = excess(clock_ns, process->clock_ns);
	grown->kernel_ns = MIN(excess(stat->own.kernel_ns, process->kernel_ns), grown->time_ns);
	grown->user_ns = grown->time_ns - grown->kernel_ns;
	process->clock_ns += grown->time_ns;
	process->kernel_ns += grown->kernel_ns;
}

/* Makes the record that of the process in `stat`. True if its past is not to be counted. */
static bool recognise(const struct census *census, struct census_process *process, pid_t pid,
		      const struct task_stat *stat, int64_t before_ns)
{
	uint64_t birth_ns = stat->label.birth_ns;

	if (process->owner.pid && process->owner.birth_ns == birth_ns)
		return false;
	free(process->cgroup);
	*process = (struct census_process){
		.owner = {.pid = pid, .uid = UID_UNKNOWN, .birth_ns = birth_ns}};
	/* With hidepid, an old process can come into view. */
	return census->round == 1 || (!census->is_copy && (int64_t)birth_ns < before_ns - NS_PER_S);
}

static int visit(struct census *census, pid_t pid, int64_t before_ns)
{
	struct census_process *process = owned_get(&census->by_pid, pid, sizeof(*process));
	struct task_stat stat;
	uint64_t clock_ns;
	if (!process)
		return -ENOMEM;

	process->listed = census->round;
	process->grown = (struct cpu_usage){0};
	process->io = (struct task_io){0};
	/* The clock costs a fraction of any file, and shows that most processes have not run. */
	bool has_clock = census->has_our_pids && process_read_clock(pid, &clock_ns) == 0;
	bool is_due = !process->owner.pid || (census->round + pid) % IDLE_ROUNDS == 0;
	if (has_clock && !is_due && clock_ns == process->clock_ns)
		return vector_push(&census->processes, process);
	if (proc_read_stat(census->proc, pid, 0, &stat) < 0)
		return 0;

	bool is_baseline = recognise(census, process, pid, &stat, before_ns);
	count_time(process, &stat, has_clock ? clock_ns : stat.own.user_ns + stat.own.kernel_ns,
		   is_baseline);
	process->listed = census->round;
	process->rss_bytes = stat.rss_pages * getpagesize();
	process->cpu = stat.cpu;
	bool has_run = process->grown.time_ns || !process->examined || census->is_copy;
	if (has_run || is_due)
		read_owner(census, process, &stat);
	if (has_run)
		TRY(examine_threads(census, process, &stat, is_baseline));
	return vector_push(&census->processes, process);
}

static bool thread_is_gone(const void *record, const void *context)
{
	const struct thread *thread = record;

	return thread->process->listed != ((const struct census *)context)->round ||
	       thread->process->examined != thread->examined;
}

static bool process_is_gone(const void *record, const void *context)
{
	/* The map frees only the record itself. */
	struct census_process *process = (struct census_process *)record;

	if (process->listed == ((const struct census *)context)->round)
		return false;
	free(TAKE(process->cgroup));
	return true;
}

static void forget_the_gone(struct census *census)
{
	owned_drop_if(&census->threads, thread_is_gone, census);
	owned_drop_if(&census->by_pid, process_is_gone, census);
}

int census_take(struct collection *into, struct error *err)
{
	struct census *census = into->census;
	int64_t before_ns = census->taken_ns;

	if (census->round && census->collection_round == into->round)
		return 0;
	census->collection_round = into->round;
	census->processes.count = 0;
	census->runs.count = 0;
	CLEANUP(folder_close) DIR *folder = folder_open(census->proc, ".");
	if (!folder) {
		collection_note_unreadable(into, SINK_ANY_METRIC, "/proc");
		return 0;
	}

	census->round++;
	census->taken_ns = clock_read_ns(CLOCK_BOOTTIME);
	for (struct dirent *entry; (entry = readdir(folder));) {
		char *end;
		long pid = strtol(entry->d_name, &end, 10);
		if (pid > 0 && pid <= INT32_MAX && !*end &&
		    visit(census, (pid_t)pid, before_ns) < 0)
			return error_memory(err);
	}
	forget_the_gone(census);
	return 0;
}

struct resource *census_identify(struct collection *into, const struct census_process *process)
{
	const struct owner *owner = &process->owner;
	struct task_label label = {
		.id = owner->pid, .birth_ns = owner->birth_ns, .since_ns = process->since_ns};

	memcpy(label.name, owner->name, TASK_NAME_SIZE);
	if (process->cgroup &&
	    identities_learn_cgroup(&into->identities, owner->cgroup, process->cgroup) < 0)
		return NULL;
	return identities_process(&into->identities, &label, owner->uid, owner->cgroup);
}

int census_open(struct collection *into, struct error *err)
{
	if (into->census)
		return 0;
	int proc = openat(into->root, "proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (proc < 0)
		return error_system(err, "cannot read /proc");
	struct census *census = into->census = calloc(1, sizeof(*census));
	if (!census) {
		close(proc);
		return error_memory(err);
	}
	census->proc = proc;
	census->is_copy = into->view == VIEW_COPY;
	census->has_our_pids = !census->is_copy && proc_has_our_pids(proc);
	return 0;
}

void census_free(struct census *census)
{
	if (!census)
		return;
	census->round++;
	forget_the_gone(census);
	owned_free(&census->threads);
	owned_free(&census->by_pid);
	vector_free(&census->processes);
	vector_free(&census->runs);
	vector_free(&census->ids);
	close(census->proc);
	free(census);
}
