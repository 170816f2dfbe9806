#include "track/state.h"

enum {
	/* Each event writes up to about eight rows. */
	COVER_EVENTS = 1 << 14,
	/* The clocks of CPUs differ by less than this. */
	DISORDER_NS = 10 * NS_PER_MS,
	MAX_LOSS = INT32_MAX,
	LOOKAHEAD = 4,
};

struct tracker *tracker_new(struct sink *sink, const struct trace_facts *facts)
{
	struct tracker *tracker = calloc(1, sizeof(*tracker));

	if (!tracker)
		return NULL;
	tracker->sink = sink;
	tracker->types = facts->enabled;
	tracker->sleeping_states = sleeping_states(facts->release);
	tracker->knows_numbers = call_numbers(facts->machine, tracker->calls);
	TAILQ_INIT(&tracker->oldest);
	return tracker;
}

void tracker_drop(struct tracker **owner)
{
	struct tracker *tracker = TAKE(*owner);

	if (!tracker)
		return;
	block_free(tracker);
	tasks_free(tracker);
	for (size_t i = 0; i < tracker->dumped_tables.capacity; i++)
		table_release(
			&tracker->budget,
			(struct fd_table *)(uintptr_t)tracker->dumped_tables.entries[i].value);
	map_free(&tracker->dumped_tables);
	VECTOR_EACH(cpu, &tracker->cpu_list)
		free(*cpu);
	vector_free(&tracker->cpu_list);
	preview_free(&tracker->preview);
	free(tracker);
}

void tracker_set_start(struct tracker *tracker, int64_t start_ns)
{
	tracker->started = true;
	tracker->summary.span = (struct span){start_ns, start_ns};
	tracker->covered_ns = start_ns;
}

void count_loss(struct tracker *tracker, int64_t time_ns, uint64_t count)
{
	tracker->summary.lost += count;
	if (tracker->started)
		sink_add(tracker->sink, METRIC_LOST_EVENTS, &tracker->host, time_ns, count);
}

static void on_gap(struct tracker *tracker, const struct event *event)
{
	struct cpu *cpu = tracker->started ? cpu_get(tracker, event->cpu) : NULL;

	if (!cpu)
		return;
	int64_t now_ns = MAX(MIN(event->time_ns, tracker->summary.span.end_ns), cpu->now_ns);
	if (event->type == EVENT_CPU_END) {
		cpu_end(tracker, cpu, cpu->now_ns = now_ns, false);
		return;
	}
	if (event->lost.count <= 0)
		tracker->doubts |= DOUBT_LOSS_SIZE;
	count_loss(tracker, now_ns, MAX(MIN(event->lost.count, MAX_LOSS), 1));
	if (event->lost.types & (1U << EVENT_CALL_ENTRY | 1U << EVENT_CALL_EXIT)) {
		cpu->losses++;
		cpu->lost_ns = now_ns;
	}
	/* A loss before a CPU's data begins breaks nothing. */
	if (cpu->state != CPU_ABSENT && event->lost.types & 1U << EVENT_SWITCH)
		cpu_lose(tracker, cpu);
}

static void on_dump(struct tracker *tracker, const struct event *event)
{
	if (event->type == EVENT_THREAD)
		on_thread(tracker, event);
	else if (event->type == EVENT_DESCRIPTOR)
		on_descriptor(tracker, event);
	else
		on_disk(tracker, event);
}

static int cover(struct tracker *tracker, int64_t until_ns, bool last, struct error *err)
{
	struct span span = {tracker->covered_ns, MAX(until_ns, tracker->covered_ns)};

	declare_metrics(tracker);
	write_notes(tracker, last);
	tracker->covered_ns = span.end_ns;
	tracker->covered_events = tracker->summary.events;
	return sink_cover(tracker->sink, span, err);
}

/* No CPU has data between two snapshots. If the sink fails here, the next cover says so. */
static void leave_gap(struct tracker *tracker, int64_t now_ns)
{
	struct error ignored;

	if (now_ns <= tracker->summary.span.end_ns)
		return;
	cover(tracker, tracker->summary.span.end_ns + 1, false, &ignored);
	tracker->covered_ns = now_ns;
}

static inline void dispatch(struct tracker *tracker, const struct event *event)
{
	if (UNLIKELY(event_is_dump(event))) {
		on_dump(tracker, event);
		return;
	}
	if (UNLIKELY(!event_is_sound(event))) {
		count_loss(tracker, tracker->summary.span.end_ns, 1);
		return;
	}
	if (UNLIKELY(event_is_gap(event))) {
		on_gap(tracker, event);
		return;
	}
	if (UNLIKELY(!tracker->started))
		tracker_set_start(tracker, event->time_ns);
	struct cpu *cpu = cpu_get(tracker, event->cpu);
	if (UNLIKELY(!cpu))
		return;

	int64_t now_ns = cpu->now_ns = MAX(event->time_ns, cpu->now_ns);
	if (UNLIKELY(!tracker->present_cpus) && tracker->summary.cpus)
		leave_gap(tracker, now_ns);
	if (UNLIKELY(tracker->summary.span.end_ns - event->time_ns > DISORDER_NS))
		tracker->doubts |= event->type != EVENT_MARK ? DOUBT_DISORDER : 0;
	tracker->summary.span.end_ns = MAX(tracker->summary.span.end_ns, now_ns);
	tracker->types |= 1U << event->type;
	if (UNLIKELY(cpu->state < CPU_KNOWN)) {
		if (cpu->state == CPU_ABSENT)
			cpu_begin(tracker, cpu, now_ns);
		cpu_see_head(tracker, cpu, event);
	}

	switch (event->type) {
	case EVENT_SWITCH:
		on_switch(tracker, cpu, event, now_ns);
		break;
	case EVENT_WAKING ... EVENT_MIGRATE:
		on_wake(tracker, cpu, event, now_ns);
		break;
	case EVENT_CALL_ENTRY ... EVENT_CALL_EXIT:
		on_call(tracker, cpu, event, now_ns);
		break;
	case EVENT_BLOCK_QUEUE ... EVENT_BLOCK_COMPLETE:
		on_block(tracker, cpu, event, now_ns);
		break;
	case EVENT_FORK:
		event_actor(tracker, cpu, event);
		on_fork(tracker, cpu, event, now_ns);
		break;
	case EVENT_EXEC ... EVENT_FREE:
		if (event->type != EVENT_EXEC)
			event_actor(tracker, cpu, event);
		on_task(tracker, cpu, event, now_ns);
		break;
	default:
		if (event->pid > 0)
			event_actor(tracker, cpu, event);
	}
}

/* The thread that a switch lets in, or that is woken; for other events, any number. */
static inline int32_t subject_of(const struct event *event)
{
	return event->type == EVENT_SWITCH ? event->change.next_tid : event->wake.tid;
}

/*
 * The sink's work between batches leaves few threads in the cache, so they are fetched in two
 * steps. Unless this is inlined first, gcc drops it for having no effect.
 */
__attribute__((always_inline)) static inline void prefetch(const struct tracker *tracker,
							   const struct event *event)
{
	const struct map *threads = &tracker->threads;

	__builtin_prefetch(&threads->entries[map_home(threads, subject_of(event + 2 * LOOKAHEAD))]);
	__builtin_prefetch((void *)(uintptr_t)threads
				   ->entries[map_home(threads, subject_of(event + LOOKAHEAD))]
				   .value,
			   1);
}

static int run(struct tracker *tracker, const struct event *events, size_t count, struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		if (i + 2 * LOOKAHEAD < count && tracker->threads.capacity)
			prefetch(tracker, &events[i]);
		dispatch(tracker, &events[i]);
	}
	tracker->summary.events += count;
	tasks_trim(tracker);
	if (tracker->failed)
		return error_memory(err);
	if (tracker->started && tracker->summary.events - tracker->covered_events >= COVER_EVENTS)
		return cover(tracker, tracker->summary.span.end_ns, false, err);
	return 0;
}

static int end_preview(struct tracker *tracker, struct error *err)
{
	struct preview *preview = &tracker->preview;

	preview_study(tracker);
	for (size_t done = 0; done < preview->events.count; done += COVER_EVENTS)
		TRY(run(tracker, preview->events.items + done,
			MIN(preview->events.count - done, COVER_EVENTS), err));
	preview_free(preview);
	return 0;
}

int tracker_push(struct tracker *tracker, const struct event *events, size_t count,
		 struct error *err)
{
	if (tracker->preview.done)
		return run(tracker, events, count, err);
	int full = preview_add(tracker, events, count);
	return full < 0 ? error_memory(err) : full ? end_preview(tracker, err) : 0;
}

int tracker_finish(struct tracker *tracker, const struct trace_facts *facts,
		   struct trace_summary *out, struct error *err)
{
	tracker->types |= facts->enabled;
	if (!tracker->preview.done)
		TRY(end_preview(tracker, err));
	if (!tracker->started)
		return error_set(err, -ENODATA, "the trace has no events");

	int64_t end_ns = tracker->summary.span.end_ns;
	VECTOR_EACH(cpu, &tracker->cpu_list)
		cpu_end(tracker, *cpu, end_ns, true);
	block_finish(tracker, end_ns);
	tasks_free(tracker);
	/* Ranges are half-open, and the last event lies inside. */
	TRY(cover(tracker, end_ns + 1, true, err));
	*out = tracker->summary;
	return 0;
}
