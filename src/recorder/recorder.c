#include "recorder/recorder.h"

#include <assert.h>
#include <poll.h>
#include <stdio.h>

#include "base/timer.h"
#include "collect/bpf/probes.h"
#include "recorder/host.h"

/* Clocks that move apart by less have not stepped; that is the noise of reading them. */
#define STEP_NS NS_PER_MS

enum {
	/* A boundary that is late by less than this part of the interval keeps its nominal time. */
	PUNCTUAL_PART = 50,
	/* A tick that has named so many processes and threads ends early, to bound memory. */
	MAX_IDENTITIES = 1 << 14,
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

	if (probe->uses_bpf && into->view == VIEW_COPY)
		outcome->status = error_set(&outcome->reason, -EMEDIUMTYPE,
					    "BPF is off, as $TOTUP_SYSROOT has no live /proc");
	else
		outcome->status = probe->open(into, &collector, &outcome->reason);

	if (outcome->status == 0)
		outcome->state = PROBE_WORKS;
	else if (probe->fallback && probe->fallback(into, &collector, &ignored) == 0)
		outcome->state = PROBE_FELL_BACK;
	else
		outcome->state = PROBE_FAILED;
	if (outcome->state != PROBE_FAILED)
		recorder_add(recorder, collector);
	recorder->origin.partial |= outcome->state == PROBE_FELL_BACK;
}

int recorder_watch_host(struct recorder *recorder, unsigned chosen, struct error *err)
{
	const char *reason = "every probe is turned off";
	bool wants_bpf = false;
	bool has_metrics = false;

	for (unsigned i = 0; probe_table[i].name; i++)
		wants_bpf |= chosen & 1U << i && probe_table[i].uses_bpf;
	wants_bpf &= probes_are_allowed() && recorder->collection.view != VIEW_COPY;

	for (unsigned i = 0; probe_table[i].name; i++) {
		const struct probe *probe = &probe_table[i];
		struct probe_outcome *outcome = &recorder->outcomes[i];
		if (probe->serves_others ? !wants_bpf : !(chosen & 1U << i))
			continue;
		open_probe(recorder, probe, outcome);
		if (outcome->state == PROBE_FAILED)
			reason = outcome->reason.text;
		else
			has_metrics |= !probe->serves_others;
	}
	return has_metrics ? 0
			   : error_set(err, -ENODATA,
				       "nothing can be recorded: %s; see `totup doctor`", reason);
}

const char *probe_misses(const struct probe *probe, const struct probe_outcome *outcome)
{
	if (outcome->state == PROBE_FELL_BACK)
		return probe->fallback_misses;
	return outcome->state == PROBE_FAILED ? probe->sees : NULL;
}

const char *recorder_blind_spot(const struct recorder *recorder, unsigned probe,
				struct arena *arena)
{
	const char *reason = recorder->outcomes[probe].reason.text;
	const char *list = NULL;

	for (unsigned i = 0; probe_table[i].name; i++) {
		const char *misses = probe_misses(&probe_table[i], &recorder->outcomes[i]);
		if (!misses || strcmp(recorder->outcomes[i].reason.text, reason) != 0)
			continue;
		if (!list && i != probe)
			return NULL;
		list = list ? arena_printf(arena, "%s; %s", list, misses) : misses;
	}
	return list ? arena_printf(arena, "cannot see %s: %s", list, reason) : NULL;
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
		if (!probe_misses(probe, outcome))
			continue;
		snprintf(note, sizeof(note), "the recorder could not see %s: %s",
			 probe_misses(probe, outcome), outcome->reason.text);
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
	if (identities_start_tick(&recorder->collection.identities, recorder->start_ns) < 0)
		return error_memory(err);
	for (unsigned i = 0; i < recorder->collector_count; i++)
		if (recorder->collectors[i]->ops->begin)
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

/* A probe that fails in one tick of a host's recording does not end the others. */
static int sample(struct recorder *recorder, struct collector *collector, struct span tick,
		  struct error *err)
{
	int rc = collector->ops->sample(collector, tick, err);

	if (rc >= 0 || rc == -ENOMEM || recorder->origin.role == ROLE_RUN)
		return rc;
	error_prefix(err, "some values are missing or late");
	sink_note(recorder->collection.sink, SINK_ANY_METRIC, err->text);
	return 0;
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

	collection->round++;
	for (unsigned i = 0; i < recorder->collector_count; i++)
		TRY(sample(recorder, recorder->collectors[i], tick, err));
	if (least)
		collection_close_books(collection, least);
	if (collection->identities.merged)
		sink_note(collection->sink, SINK_ANY_METRIC,
			  "new processes and threads came too fast to name them all: the rest are "
			  "(other)");
	collection->blind = false;
	collection->tick_start_ns = MAX(now_ns, tick.end_ns);
	if (identities_start_tick(&collection->identities, collection->tick_start_ns) < 0)
		return error_memory(err);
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
		if (now_ns >= due_ns || recorder->collection.identities.added > MAX_IDENTITIES) {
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
