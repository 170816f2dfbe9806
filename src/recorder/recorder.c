#include "recorder/recorder.h"

#include <assert.h>
#include <poll.h>
#include <stdio.h>

#include "base/timer.h"
#include "recorder/host.h"

/* Clocks that move apart by less have not stepped; that is the noise of reading them. */
#define STEP_NS NS_PER_MS

enum {
	/* A boundary that is late by less than this part of the interval keeps its nominal time. */
	PUNCTUAL_PART = 50,
	/* A tick that has named so many processes and threads ends early, to bound memory. */
	MAX_IDENTITIES = 1 << 16,
};

int recorder_init(struct recorder *recorder, const struct origin *origin, struct error *err)
{
	*recorder = (struct recorder){.origin = *origin, .timer = -1};
	TRY(collection_init(&recorder->collection, host_root(), err));
	host_identify(recorder->collection.root, &recorder->origin);
	recorder->timer = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC);
	return recorder->timer < 0 ? error_system(err, "cannot make a timer") : 0;
}

void recorder_release(struct recorder *recorder)
{
	for (unsigned i = 0; i < recorder->collector_count; i++)
		recorder->collectors[i]->ops->drop(recorder->collectors[i]);
	collection_release(&recorder->collection);
	fd_close(&recorder->timer);
}

void recorder_add(struct recorder *recorder, struct collector *collector)
{
	assert(recorder->collector_count < RECORDER_MAX_COLLECTORS);
	recorder->collectors[recorder->collector_count++] = collector;
}

static void open_probe(struct recorder *recorder, const struct probe *probe,
		       struct probe_outcome *outcome)
{
	struct collection *into = &recorder->collection;
	struct collector *collector;
	struct error ignored;

	if (probe->open(into, &collector, &outcome->reason) == 0)
		outcome->state = PROBE_WORKS;
	else if (probe->fallback && probe->fallback(into, &collector, &ignored) == 0)
		outcome->state = PROBE_FELL_BACK;
	else
		outcome->state = PROBE_FAILED;
	if (outcome->state != PROBE_FAILED)
		recorder_add(recorder, collector);
}

int recorder_watch_host(struct recorder *recorder, unsigned chosen, struct error *err)
{
	for (unsigned i = 0; probe_table[i].name; i++)
		if (chosen & 1U << i)
			open_probe(recorder, &probe_table[i], &recorder->outcomes[i]);
	if (recorder->collector_count)
		return 0;
	return error_set(err, -ENODATA, "nothing can be recorded: %s",
			 chosen ? recorder->outcomes[__builtin_ctz(chosen)].reason.text
				: "every probe is turned off");
}

/* Tells whoever asks about a metric later why it is missing or incomplete. */
static void note_missing(struct recorder *recorder)
{
	struct schema schema;

	schema_init(&schema);
	for (unsigned i = 0; probe_table[i].name; i++) {
		const struct probe *probe = &probe_table[i];
		const struct probe_outcome *outcome = &recorder->outcomes[i];
		char note[sizeof(outcome->reason.text) + 256];
		if (outcome->state < PROBE_FELL_BACK)
			continue;
		snprintf(note, sizeof(note), "the recorder could not see %s: %s",
			 outcome->state == PROBE_FAILED ? probe->sees : probe->fallback_misses,
			 outcome->reason.text);
		for (unsigned metric = 0; metric < schema.metric_count; metric++)
			if (probe_gives(probe, schema.metrics[metric].name))
				sink_note(recorder->collection.sink, metric, note);
	}
}

static void follow_wall_clock(struct recorder *recorder)
{
	struct origin *origin = &recorder->origin;
	int64_t offset_ns = host_wall_offset_ns();

	if (origin->has_wall_clock && llabs(offset_ns - origin->wall_offset_ns) < STEP_NS)
		return;
	origin->has_wall_clock = true;
	origin->wall_offset_ns = offset_ns;
	sink_describe(recorder->collection.sink, origin);
}

int recorder_begin(struct recorder *recorder, struct sink *sink, struct error *err)
{
	recorder->collection.sink = sink;
	follow_wall_clock(recorder);
	note_missing(recorder);
	recorder->suspended_ns = host_suspended_ns();
	recorder->start_ns = clock_read_ns(CLOCK_BOOTTIME);
	recorder->collection.tick_start_ns = recorder->start_ns;
	for (unsigned i = 0; i < recorder->collector_count; i++)
		TRY(recorder->collectors[i]->ops->begin(recorder->collectors[i], err));
	return 0;
}

/* The next multiple of the interval on the wall clock. */
static int64_t next_boundary_ns(const struct recorder *recorder)
{
	int64_t interval_ns = recorder->origin.resolution_ns;
	int64_t offset_ns = recorder->origin.wall_offset_ns;
	int64_t wall_ns = recorder->collection.tick_start_ns + offset_ns;

	return (floor_div(wall_ns, interval_ns) + 1) * interval_ns - offset_ns;
}

static int end_tick(struct recorder *recorder, int64_t due_ns, const struct cpu_usage *least,
		    struct error *err)
{
	struct collection *collection = &recorder->collection;
	int64_t slept_ns = host_suspended_ns() - recorder->suspended_ns;
	int64_t now_ns = clock_read_ns(CLOCK_BOOTTIME);

	if (now_ns >= due_ns && now_ns - due_ns < recorder->origin.resolution_ns / PUNCTUAL_PART)
		now_ns = due_ns;
	/* The tick is as long as the machine was awake, and the rest is a gap. */
	if (slept_ns < STEP_NS)
		slept_ns = 0;
	recorder->suspended_ns += slept_ns;
	struct span tick = {.start_ns = collection->tick_start_ns};
	tick.end_ns = MAX(now_ns - slept_ns, tick.start_ns + 1);

	for (unsigned i = 0; i < recorder->collector_count; i++)
		TRY(recorder->collectors[i]->ops->sample(recorder->collectors[i], tick, err));
	if (least)
		collection_close_books(collection, least);
	identities_forget(&collection->identities);
	collection->blind = false;
	collection->tick_start_ns = MAX(now_ns, tick.end_ns);
	return sink_cover(collection->sink, tick, err);
}

int recorder_run(struct recorder *recorder, int fd, int64_t end_ns, struct error *err)
{
	struct pollfd polls[RECORDER_MAX_COLLECTORS + 2];
	unsigned count = recorder->collector_count;

	for (unsigned i = 0; i < count; i++)
		polls[i] = (struct pollfd){.fd = recorder->collectors[i]->fd, .events = POLLIN};
	polls[count] = (struct pollfd){.fd = recorder->timer, .events = POLLIN};
	polls[count + 1] = (struct pollfd){.fd = fd, .events = POLLIN};

	for (;;) {
		int64_t due_ns = MIN(next_boundary_ns(recorder), end_ns);
		timer_set(recorder->timer, TFD_TIMER_ABSTIME, due_ns);
		if (poll(polls, count + 2, -1) < 0) {
			if (errno == EINTR)
				continue;
			return error_system(err, "cannot wait for the next tick");
		}

		for (unsigned i = 0; i < count; i++)
			if (polls[i].revents)
				TRY(recorder->collectors[i]->ops->drain(recorder->collectors[i],
									err));
		int64_t now_ns = clock_read_ns(CLOCK_BOOTTIME);
		if (now_ns >= end_ns)
			return 0;
		if (now_ns >= due_ns ||
		    recorder->collection.identities.resources.count > MAX_IDENTITIES) {
			TRY(end_tick(recorder, due_ns, NULL, err));
			follow_wall_clock(recorder);
		}
		if (polls[count + 1].revents)
			return 0;
	}
}

int recorder_drain(struct recorder *recorder, struct error *err)
{
	for (unsigned i = 0; i < recorder->collector_count; i++)
		if (recorder->collectors[i]->fd >= 0)
			TRY(recorder->collectors[i]->ops->drain(recorder->collectors[i], err));
	return 0;
}

int recorder_end(struct recorder *recorder, int64_t end_ns, const struct cpu_usage *least,
		 struct error *err)
{
	return end_tick(recorder, end_ns, least, err);
}
