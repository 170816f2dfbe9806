/* The identity of threads and processes: who belongs to whom, and under which name. */
#include "track/state.h"

enum {
	/* A trace without exits never gives threads up, so past this the oldest are forgotten. */
	MAX_THREADS = 30000,
};

static bool has_ended(const struct tracker *tracker, int32_t id)
{
	return tracker->ended && tracker->ended[id / 8] >> id % 8 & 1;
}

/* Whatever was there from the start has one birth, even if it is forgotten and met again. */
static uint64_t birth_of(const struct tracker *tracker, int32_t id, int64_t time_ns)
{
	return has_ended(tracker, id) ? time_ns : tracker->summary.span.start_ns - 1;
}

void thread_label(struct thread *thread, struct cpu *cpu)
{
	thread->tuples[cpu->way] = (struct tuple){.from = &thread->resource, .to = &cpu->resource};
	if (!thread->labelled)
		LIST_INSERT_HEAD(&thread->process->labelled, thread, in_process);
	thread->labelled = true;
}

static void unlabel(struct thread *thread)
{
	if (!thread->labelled)
		return;
	LIST_REMOVE(thread, in_process);
	thread->labelled = false;
	thread->resource.memo = (struct sink_memo){0};
	for (size_t i = 0; i < TUPLE_WAYS; i++)
		thread->tuples[i].to = NULL;
}

static void relabel_thread(struct thread *thread, int64_t time_ns)
{
	unlabel(thread);
	thread->resource.since_ns = time_ns;
	thread->resource.parent = &thread->process->resource;
	thread->resource.texts[TEXT_NAME] = *thread->name ? thread->name : NULL;
}

static void relabel_process(struct tracker *tracker, struct process *process, int64_t time_ns)
{
	process->resource.memo = (struct sink_memo){0};
	process->resource.since_ns = time_ns;
	process->serial = ++tracker->serials;
	for (size_t i = 0; i < COUNT_OF(process->nameless); i++)
		process->nameless[i] = (struct tuple){.from = &process->resource};
}

static void name_process(struct tracker *tracker, struct process *process, const char *name,
			 int64_t time_ns)
{
	const char *full = process->full_name;
	bool was_cut =
		full && (!*name || (strlen(name) >= EVENT_NAME_SIZE - 1 && strstr(full, name)));

	memmove(process->name, name, sizeof(process->name));
	process->resource.texts[PROCESS_COMMAND] = was_cut ? full : *name ? process->name : NULL;
	relabel_process(tracker, process, time_ns);
	while (!LIST_EMPTY(&process->labelled))
		unlabel(LIST_FIRST(&process->labelled));
}

void process_set_full_name(struct tracker *tracker, struct process *process, const char *text,
			   size_t size)
{
	size_t skipped = *text == '/' ? folder_size(text, size) : 0;

	/* Rows may name the first one already, and a second opinion is no better. */
	if (process->full_name || skipped == size)
		return;
	process->full_name = checked(tracker, strndup(text + skipped, MIN(size - skipped, 255)));
	name_process(tracker, process, process->name, process->resource.since_ns);
}

static struct process *process_get(struct tracker *tracker, int32_t pid, int64_t time_ns)
{
	struct process *process = map_get_pointer(&tracker->processes, pid);

	if (process || !(process = checked(tracker, calloc(1, sizeof(*process)))))
		return process;
	if (map_put(&tracker->processes, pid, (uintptr_t)process) < 0) {
		free(process);
		return checked(tracker, NULL);
	}
	process->resource.number = pid;
	process->resource.birth = birth_of(tracker, pid, time_ns);
	relabel_process(tracker, process, time_ns);
	return process;
}

void process_release(struct tracker *tracker, struct process *process)
{
	if (!process || --process->holds)
		return;
	free(process->full_name);
	free(process);
}

static void enter_process(struct tracker *tracker, struct thread *thread, struct process *process,
			  int64_t time_ns)
{
	thread->process = process;
	thread->pid = process->resource.number;
	process->holds++;
	process->thread_count++;
	relabel_thread(thread, time_ns);
	process->led |= thread->tid == thread->pid && *thread->name;
	if (*thread->name && (thread->tid == thread->pid || !*process->name))
		name_process(tracker, process, thread->name, time_ns);
}

static void leave_process(struct tracker *tracker, struct thread *thread)
{
	struct process *process = thread->process;

	unlabel(thread);
	if (--process->thread_count == 0) {
		if (map_get_pointer(&tracker->processes, thread->pid) == process)
			map_remove(&tracker->processes, thread->pid);
		table_release(&tracker->budget, TAKE(process->files));
		file_release(&tracker->budget, TAKE(process->directory));
	}
	process_release(tracker, process);
}

struct thread *thread_create(struct tracker *tracker, int32_t tid, int32_t pid, int64_t time_ns)
{
	if (!is_tid(tid))
		return NULL;
	CLEANUP(mem_free)
	struct thread *thread = aligned_alloc(_Alignof(struct thread), sizeof(*thread));
	if (!thread || map_reserve(&tracker->threads, tracker->threads.count + 1) < 0)
		return checked(tracker, NULL);
	struct process *process = process_get(tracker, is_tid(pid) ? pid : tid, time_ns);
	if (!process)
		return NULL;

	*thread = (struct thread){
		.tid = tid,
		.holds = 1,
		.forked_ns = NEVER,
		.resource = {.number = tid, .birth = birth_of(tracker, tid, time_ns)},
	};
	map_put(&tracker->threads, tid, (uintptr_t)thread);
	TAILQ_INSERT_TAIL(&tracker->oldest, thread, by_age);
	enter_process(tracker, thread, process, time_ns);
	thread->grouped = is_tid(pid);
	return TAKE(thread);
}

void thread_rename(struct tracker *tracker, struct thread *thread, const struct event_name *name,
		   int64_t time_ns)
{
	char text[sizeof(thread->name)] = {0};

	memcpy(text, name->bytes, strnlen(name->bytes, sizeof(name->bytes)));
	if (!*text)
		return;
	thread->seen_name = *name;
	if (strcmp(text, thread->name) == 0)
		return;
	memcpy(thread->name, text, sizeof(text));
	thread->process->led |= thread->tid == thread->pid;
	/* Until its leader is seen, a process goes by the name of its first thread. */
	if (thread->tid == thread->pid || !*thread->process->name)
		name_process(tracker, thread->process, text, time_ns);
	relabel_thread(thread, time_ns);
}

void thread_join(struct tracker *tracker, struct thread *thread, int32_t pid, int64_t time_ns)
{
	struct process *process = is_tid(pid) ? process_get(tracker, pid, time_ns) : NULL;

	if (!process)
		return;
	thread->grouped = true;
	if (process == thread->process)
		return;
	leave_process(tracker, thread);
	enter_process(tracker, thread, process, time_ns);
}

void thread_free(struct tracker *tracker, struct thread *thread)
{
	bool has_rows = thread->process->resource.memo.epoch;

	if (!thread->grouped && has_rows)
		tracker->doubts |= DOUBT_PROCESSES;
	if (!thread->process->led && !thread->process->full_name && has_rows)
		tracker->doubts |= DOUBT_LEADERS;
	call_forget(tracker, thread);
	table_release(&tracker->budget, thread->own_files);
	leave_process(tracker, thread);
	free(thread);
}

static void forget(struct tracker *tracker, struct thread *thread)
{
	map_remove(&tracker->threads, thread->tid);
	TAILQ_REMOVE(&tracker->oldest, thread, by_age);
	thread->gone = true;
	thread_release(tracker, thread);
}

void id_give_up(struct tracker *tracker, int32_t id, int64_t time_ns)
{
	struct thread *thread = thread_find(tracker, id);

	if (tracker->ended || (tracker->ended = checked(tracker, calloc(TID_LIMIT / 8, 1))))
		tracker->ended[id / 8] |= 1 << id % 8;
	if (thread) {
		thread_unqueue(tracker, thread, time_ns);
		forget(tracker, thread);
	}
}

struct thread *event_actor(struct tracker *tracker, struct cpu *cpu, const struct event *event)
{
	struct thread *thread = cpu->current;

	if (event->tid == EVENT_UNKNOWN)
		return thread;
	if (!thread || thread->tid != event->tid)
		thread = thread_get(tracker, event->tid, cpu->now_ns);
	if (thread && event->pid > 0 && UNLIKELY(thread->pid != event->pid || !thread->grouped))
		thread_join(tracker, thread, event->pid, cpu->now_ns);
	return thread;
}

void tasks_trim(struct tracker *tracker)
{
	while (tracker->threads.count > MAX_THREADS) {
		struct thread *thread = TAILQ_FIRST(&tracker->oldest);
		bool recent =
			thread->state == THREAD_RUNNING || thread->runnable_ns > thread->spared_ns;

		if (recent && thread->spared_ns != tracker->summary.span.end_ns) {
			thread->spared_ns = tracker->summary.span.end_ns;
			TAILQ_REMOVE(&tracker->oldest, thread, by_age);
			TAILQ_INSERT_TAIL(&tracker->oldest, thread, by_age);
		} else {
			thread_unqueue(tracker, thread, tracker->summary.span.end_ns);
			forget(tracker, thread);
		}
	}
}

void tasks_free(struct tracker *tracker)
{
	VECTOR_EACH(cpu, &tracker->cpu_list)
		cpu_set_current(tracker, *cpu, NULL);
	while (!TAILQ_EMPTY(&tracker->oldest))
		forget(tracker, TAILQ_FIRST(&tracker->oldest));
	map_free(&tracker->threads);
	map_free(&tracker->processes);
	free(TAKE(tracker->ended));
}
