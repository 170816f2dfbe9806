/*
 * A state dump names descriptors some way into a trace. Those that nothing has closed or replaced
 * by then were the same from its start.
 */
#include "track/state.h"

enum { ANY_PID = 0, ANY_FD = -1 };

struct history {
	struct tracker *tracker;
	struct map changed; /* By pid and descriptor. */
	struct map running; /* By CPU: the tid, plus 1. */
	struct map owners;  /* By the address of a table: the pid. */
};

static uint64_t key_of(int32_t pid, int32_t fd)
{
	return (uint64_t)pid << 32 | (uint32_t)fd;
}

static int note_change(struct history *history, const struct event *event, int32_t fd)
{
	int32_t tid = event->tid != EVENT_UNKNOWN
			      ? event->tid
			      : (int32_t)map_get(&history->running, event->cpu) - 1;
	const struct thread *thread = thread_find(history->tracker, tid);

	/* A thread that was born meanwhile may be any process's, unless it is known to be its own.
	 */
	if (!thread && map_get(&history->changed, key_of(tid, ANY_FD)))
		return 0;
	return map_put(&history->changed, key_of(thread ? thread->pid : ANY_PID, fd), true);
}

static int note_call(struct history *history, const struct event *event)
{
	switch (event->call) {
	case CALL_CLOSE:
		return note_change(history, event, event->syscall.args[0]);
	case CALL_DUP2:
	case CALL_DUP3:
		return note_change(history, event, event->syscall.args[1]);
	case CALL_CLOSE_RANGE:
	case CALL_EXECVE:
	case CALL_UNSHARE:
	case CALL_BY_NUMBER:
		return note_change(history, event, ANY_FD);
	default:
		return 0;
	}
}

static void apply(const struct history *history, struct event event)
{
	int32_t pid =
		(int32_t)map_get(&history->owners, event.descriptor.table) ?: event.descriptor.pid;

	for (int i = 0; i < 4; i++)
		if (map_get(&history->changed,
			    key_of(i & 1 ? pid : ANY_PID, i & 2 ? event.descriptor.fd : ANY_FD)))
			return;
	event.descriptor.pid = pid;
	on_descriptor(history->tracker, &event);
}

static int follow(struct history *history, const struct event *event)
{
	switch (event->type) {
	case EVENT_SWITCH:
		return is_tid(event->change.next_tid) || !event->change.next_tid
			       ? map_put(&history->running, event->cpu, event->change.next_tid + 1)
			       : 0;
	case EVENT_FORK:
		return is_tid(event->fork.child_pid) && event->fork.child_pid == fork_child(event)
			       ? map_put(&history->changed, key_of(event->fork.child_pid, ANY_FD),
					 true)
			       : 0;
	case EVENT_LOST:
		return map_put(&history->changed, key_of(ANY_PID, ANY_FD), true);
	case EVENT_CALL_ENTRY:
		return note_call(history, event);
	case EVENT_THREAD:
		if (event->task.table == EVENT_UNKNOWN || !event->task.table ||
		    !is_tid(event->task.pid) || event->task.tid != event->task.pid)
			return 0;
		return map_put(&history->owners, event->task.table, event->task.pid);
	case EVENT_DESCRIPTOR:
		apply(history, *event);
		return 0;
	default:
		return 0;
	}
}

void preview_descriptors(struct tracker *tracker)
{
	struct history history = {.tracker = tracker};

	VECTOR_EACH(cpu, &tracker->cpu_list)
		if ((*cpu)->first_tid >= 0)
			tracker->failed |= map_put(&history.running, (*cpu)->resource.number,
						   (*cpu)->first_tid + 1) < 0;
	VECTOR_EACH(event, &tracker->preview.events)
		tracker->failed |= follow(&history, event) < 0;
	map_free(&history.changed);
	map_free(&history.running);
	map_free(&history.owners);
}
