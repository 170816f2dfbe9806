/*
 * A row cannot be changed once it is written, yet a trace often says what it holds, and which
 * threads form a process, only some way in. So the first events are read twice.
 */
#include "track/state.h"

enum {
	/* Events wait until this many have passed since the start, or since a state dump's last. */
	QUIET_EVENTS = 1 << 14,
	MAX_EVENTS = 1 << 18,
	MAX_TEXT_BYTES = 8 << 20,
};

int preview_add(struct tracker *tracker, const struct event *events, size_t count)
{
	struct preview *preview = &tracker->preview;

	TRY(vector_reserve(&preview->events, preview->events.count + count));
	for (size_t i = 0; i < count; i++) {
		struct event *event = &preview->events.items[preview->events.count++];
		*event = events[i];
		if (event->text_size &&
		    !(event->text = arena_copy(&preview->texts, event->text, event->text_size)))
			return -ENOMEM;
		preview->text_bytes += event->text_size;
		/* A dump comes in runs, unlike the word that text gives of each new thread. */
		bool in_dump = event_is_dump(event) && i && event_is_dump(event - 1);
		preview->since_dump = in_dump ? 0 : preview->since_dump + 1;
	}
	bool awaits_dump = has_events(tracker, EVENT_DESCRIPTOR) &&
			   preview->since_dump == preview->events.count;
	return (preview->since_dump >= QUIET_EVENTS && !awaits_dump) ||
	       preview->events.count >= MAX_EVENTS || preview->text_bytes >= MAX_TEXT_BYTES;
}

/* Without wake-ups, waits are still complete as long as no thread comes back from sleep. */
static bool shows_waits(struct tracker *tracker)
{
	CLEANUP(map_free) struct map asleep = {0};
	bool preempted = false;

	if (has_events(tracker, EVENT_WAKEUP) || has_events(tracker, EVENT_WAKING))
		return has_events(tracker, EVENT_SWITCH);
	VECTOR_EACH(event, &tracker->preview.events) {
		if (event->type != EVENT_SWITCH)
			continue;
		if (map_get(&asleep, event->change.next_tid))
			return false;
		if (event->change.prev_tid && switch_preempts(tracker, event))
			preempted = true;
		else if (event->change.prev_tid &&
			 (event->change.prev_tid < 0 ||
			  map_put(&asleep, event->change.prev_tid, 1) < 0))
			return false;
	}
	return preempted;
}

/* The ids that a fork has given out, after which events speak of another thread than the first. */
struct foresight {
	struct tracker *tracker;
	struct map reborn;
};

static void foresee_name(struct foresight *ahead, int32_t tid, const struct event_name *name)
{
	struct tracker *tracker = ahead->tracker;
	int64_t start_ns = tracker->summary.span.start_ns;
	struct thread *thread =
		map_get(&ahead->reborn, tid) ? NULL : thread_get(tracker, tid, start_ns);

	if (thread && !*thread->name)
		thread_rename(tracker, thread, name, start_ns);
}

static void foresee_switch(struct foresight *ahead, const struct event *event)
{
	struct cpu *cpu = cpu_get(ahead->tracker, event->cpu);
	int32_t tid = event->change.prev_tid;

	foresee_name(ahead, tid, &event->change.prev_name);
	foresee_name(ahead, event->change.next_tid, &event->change.next_name);
	if (!cpu || cpu->previewed)
		return;
	cpu->previewed = true;
	cpu->first_tid = tid == 0 || is_tid(tid) ? tid : EVENT_UNKNOWN;
}

static void foresee(struct foresight *ahead, const struct event *event)
{
	if (event->type == EVENT_FORK)
		ahead->tracker->failed |= map_put(&ahead->reborn, fork_child(event), 1) < 0;
	else if (event->type == EVENT_THREAD && !map_get(&ahead->reborn, event->task.tid))
		on_thread(ahead->tracker, event);
	else if (event->type == EVENT_DISK)
		on_disk(ahead->tracker, event);
	else if (event->type == EVENT_SWITCH && event_is_sound(event))
		foresee_switch(ahead, event);
}

void preview_study(struct tracker *tracker)
{
	struct foresight ahead = {.tracker = tracker};
	int64_t start_ns = INT64_MAX;

	VECTOR_EACH(event, &tracker->preview.events) {
		if (event->type < EVENT_TYPE_COUNT)
			tracker->types |= 1U << event->type;
		if (!event_is_dump(event) && !event_is_gap(event) && event_is_sound(event))
			start_ns = MIN(start_ns, event->time_ns);
	}
	if (start_ns != INT64_MAX)
		tracker_set_start(tracker, start_ns);
	tracker->tracks_waits = shows_waits(tracker);
	VECTOR_EACH(event, &tracker->preview.events)
		foresee(&ahead, event);
	map_free(&ahead.reborn);
	if (has_events(tracker, EVENT_DESCRIPTOR))
		preview_descriptors(tracker);
	tracker->preview.done = true;
}

void preview_free(struct preview *preview)
{
	vector_free(&preview->events);
	arena_free(&preview->texts);
}
