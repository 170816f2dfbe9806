/* Fork, exec, rename and exit, and what state dumps say of threads. */
#include <sched.h>

#include "track/state.h"

enum {
	/* Two tracepoints report one fork, within this time of each other. */
	SAME_FORK_NS = 100 * NS_PER_MS,
	MAX_DUMPED_TABLES = 1 << 17,
};

/* The flags of the call that made the child, if the event or the parent's pending call has them. */
static int64_t clone_flags(const struct event *event, const struct thread *parent)
{
	if (event->fork.clone_flags != EVENT_UNKNOWN || !parent)
		return event->fork.clone_flags;
	if (parent->pending.call == CALL_CLONE)
		return parent->pending.args[0];
	return parent->pending.call == CALL_FORK ? 0 : EVENT_UNKNOWN;
}

static void inherit(struct tracker *tracker, struct thread *child, struct thread *parent,
		    int64_t flags)
{
	struct process *process = child->process;
	bool is_thread = process == parent->process;
	bool shares = flags == EVENT_UNKNOWN ? is_thread : flags & CLONE_FILES;

	if (is_thread && shares && !parent->own_files)
		return;
	struct fd_table *files = shares ? table_share(thread_files(parent))
					: table_copy(&tracker->budget, *thread_files(parent));
	if (is_thread) {
		child->own_files = table_share(&files);
		table_release(&tracker->budget, files);
		return;
	}
	table_release(&tracker->budget, process->files);
	process->files = files;
	file_release(&tracker->budget, process->directory);
	process->directory = file_hold(parent->process->directory);
}

void on_fork(struct tracker *tracker, struct cpu *cpu, const struct event *event, int64_t now_ns)
{
	bool has_tids = event->fork.child_tid != EVENT_UNKNOWN;
	int32_t tid = fork_child(event);
	int32_t pid = has_tids ? event->fork.child_pid : EVENT_UNKNOWN;
	int32_t parent_tid = has_tids ? event->fork.parent_tid : event->fork.parent_pid;
	struct thread *old = thread_find(tracker, tid);

	if (!is_tid(tid) || tid == parent_tid)
		return;
	if (old && old->forked_ns > now_ns - SAME_FORK_NS && !old->exiting &&
	    old->state == THREAD_ASLEEP && !old->cpu) {
		thread_join(tracker, old, pid, now_ns);
		return;
	}

	struct thread *parent = is_tid(parent_tid) ? thread_get(tracker, parent_tid, now_ns)
						   : event_actor(tracker, cpu, event);
	if (parent && parent->tid == tid)
		return;
	if (parent && has_tids)
		thread_join(tracker, parent, event->fork.parent_pid, now_ns);
	int64_t flags = clone_flags(event, parent);
	/* A state dump that was sent ahead speaks of this child, not of an earlier owner of the id.
	 */
	bool foretold = old && !old->seen;
	if (!is_tid(pid) && parent && flags != EVENT_UNKNOWN && !(foretold && flags & CLONE_THREAD))
		pid = flags & CLONE_THREAD ? parent->pid : tid;
	else if (!is_tid(pid) && foretold && old->grouped)
		pid = old->pid;
	/* A thread that starts another before its own process is known leaves both in doubt. */
	bool grouped =
		is_tid(pid) && (!parent || parent->grouped || pid != parent->pid || foretold);

	struct thread *child = old;
	if (foretold) {
		thread_join(tracker, child, pid, now_ns);
	} else {
		id_give_up(tracker, tid, now_ns);
		if (pid == tid || !is_tid(pid))
			map_remove(&tracker->processes, tid);
		child = thread_create(tracker, tid, pid, now_ns);
	}
	if (!child)
		return;
	child->seen = true;
	child->grouped = grouped;
	child->forked_ns = now_ns;
	if (parent)
		thread_rename(tracker, child, &parent->seen_name, now_ns);
	thread_rename(tracker, child, &event->fork.name, now_ns);
	if (parent && !child->own_files)
		inherit(tracker, child, parent, flags);
}

/* Time up to now is charged under the old name. */
static void rename_now(struct tracker *tracker, struct thread *thread,
		       const struct event_name *name, int64_t now_ns)
{
	if (strncmp(thread->name, name->bytes, sizeof(name->bytes)) == 0)
		return;
	thread_settle(tracker, thread, now_ns);
	if (thread->tid == thread->pid && thread->process->thread_count > 1) {
		VECTOR_EACH(cpu, &tracker->cpu_list)
			if ((*cpu)->current && (*cpu)->current->process == thread->process)
				thread_settle(tracker, (*cpu)->current, now_ns);
	}
	thread_rename(tracker, thread, name, now_ns);
}

void thread_exec(struct tracker *tracker, struct thread *thread, const char *path, size_t size,
		 int64_t now_ns)
{
	table_exec(&tracker->budget, thread_files(thread));
	if (!size || has_events(tracker, EVENT_RENAME))
		return;

	size_t skipped = folder_size(path, size);
	struct event_name name = {0};
	memcpy(name.bytes, path + skipped, MIN(size - skipped, sizeof(name) - 1));
	rename_now(tracker, thread, &name, now_ns);
}

/* A thread that calls exec takes over its leader's id. */
static struct thread *become_leader(struct tracker *tracker, struct cpu *cpu, struct thread *old,
				    int32_t tid, int64_t now_ns)
{
	thread_join(tracker, old, tid, now_ns);
	thread_settle(tracker, old, now_ns);
	id_give_up(tracker, tid, now_ns);
	struct thread *leader = thread_create(tracker, tid, tid, now_ns);
	if (!leader)
		return NULL;

	leader->seen = true;
	leader->own_files = TAKE(old->own_files);
	thread_rename(tracker, leader, &old->seen_name, now_ns);
	if (cpu->current == old) {
		leader->state = THREAD_RUNNING;
		leader->cpu = cpu;
		cpu_set_current(tracker, cpu, leader);
	}
	id_give_up(tracker, old->tid, now_ns);
	return leader;
}

static void on_exec(struct tracker *tracker, struct cpu *cpu, const struct event *event,
		    int32_t tid, int64_t now_ns)
{
	struct thread *old =
		event->task.old_tid != tid ? thread_find(tracker, event->task.old_tid) : NULL;
	struct thread *thread = old ? become_leader(tracker, cpu, old, tid, now_ns)
				    : thread_get(tracker, tid, now_ns);

	if (!thread)
		return;
	thread_join(tracker, thread, tid, now_ns);
	thread->exiting = false;
	thread_exec(tracker, thread, event->text, event->text_size, now_ns);
	if (*event->task.name.bytes)
		rename_now(tracker, thread, &event->task.name, now_ns);
}

void on_task(struct tracker *tracker, struct cpu *cpu, const struct event *event, int64_t now_ns)
{
	/* Newer kernels leave the id out of task_rename. */
	int32_t tid = event->task.tid != EVENT_UNKNOWN ? event->task.tid : event->tid;
	struct thread *thread = thread_find(tracker, tid);

	if (!is_tid(tid))
		return;
	if (event->type == EVENT_EXEC) {
		on_exec(tracker, cpu, event, tid, now_ns);
	} else if (event->type == EVENT_RENAME) {
		if ((thread = thread_get(tracker, tid, now_ns))) {
			thread_join(tracker, thread, event->task.pid, now_ns);
			rename_now(tracker, thread, &event->task.name, now_ns);
		}
	} else if (thread && event->type == EVENT_EXIT) {
		thread->exiting = true;
		if (is_queued(thread))
			thread_unqueue(tracker, thread, now_ns);
		/* Without switches, this is the last that is seen of it. */
		if (!has_events(tracker, EVENT_SWITCH))
			id_give_up(tracker, tid, now_ns);
	} else if (thread && thread->state != THREAD_RUNNING &&
		   (thread->exiting || !has_events(tracker, EVENT_EXIT))) {
		id_give_up(tracker, tid, now_ns);
	}
}

/* Threads whose tables have the same address share one. */
static void use_dumped_table(struct tracker *tracker, struct thread *thread, uint64_t address)
{
	struct fd_table *known = map_get_pointer(&tracker->dumped_tables, address);
	struct process *process = thread->process;

	if (known == *thread_files(thread) && known)
		return;
	if (!known && tracker->dumped_tables.count >= MAX_DUMPED_TABLES)
		return;
	/* The process's own is that of its first thread in the dump. */
	struct fd_table **place = process->dumped ? &thread->own_files : &process->files;
	process->dumped = true;
	if (known) {
		table_release(&tracker->budget, *place);
		*place = table_share(&known);
	} else if ((known = table_share(place)) &&
		   map_put(&tracker->dumped_tables, address, (uintptr_t)known) < 0) {
		table_release(&tracker->budget, known);
	}
}

void on_thread(struct tracker *tracker, const struct event *event)
{
	int64_t now_ns = tracker->summary.span.end_ns;
	struct thread *thread =
		thread_find(tracker, event->task.tid)
			?: thread_create(tracker, event->task.tid, event->task.pid, now_ns);

	if (!thread)
		return;
	if (!thread->grouped)
		thread_join(tracker, thread, event->task.pid, now_ns);
	if (!*thread->name || (event->detail && tracker->preview.done))
		thread_rename(tracker, thread, &event->task.name, now_ns);
	if (event->text_size)
		process_set_full_name(tracker, thread->process, event->text, event->text_size);
	if (tracker->preview.done && event->task.table != EVENT_UNKNOWN && event->task.table)
		use_dumped_table(tracker, thread, event->task.table);
}
