/* The tick loop, which drives collectors and covers the time that they account for. */
#pragma once

#include "recorder/probe_table.h"

enum { RECORDER_MAX_COLLECTORS = PROBES_MAX };

enum probe_state {
	PROBE_OFF,
	PROBE_WORKS,
	PROBE_FELL_BACK,
	PROBE_FAILED,
};

struct probe_outcome {
	enum probe_state state;
	int status; /* With the next, why it fell back or failed. */
	struct error reason;
};

/* What the probe leaves unseen; NULL if nothing, or if it is off. */
const char *probe_misses(const struct probe *probe, const struct probe_outcome *outcome);

struct recorder {
	struct collection collection;
	struct origin origin;
	struct collector *collectors[RECORDER_MAX_COLLECTORS];
	unsigned collector_count;
	struct probe_outcome outcomes[PROBES_MAX];

	int timer;
	int64_t start_ns;
	int64_t suspended_ns;
};

/*
 * `origin` gives the role, the pool, the title and, as its resolution, the interval. The recorder
 * must not move, and is to be released even if this fails.
 */
int recorder_init(struct recorder *recorder, const struct origin *origin, struct error *err);
void recorder_release(struct recorder *recorder);

/* Takes over a collector that writes into the recorder's collection. */
void recorder_add(struct recorder *recorder, struct collector *collector);
/* Adds the probes whose bits are set, each as well as it can. Fails only if none works. */
int recorder_watch_host(struct recorder *recorder, unsigned chosen, struct error *err);
/*
 * "cannot see A; B: REASON", for the probe and all later ones that have the same reason. NULL if it
 * misses nothing, or shares its reason with an earlier one.
 */
const char *recorder_blind_spot(const struct recorder *recorder, unsigned probe,
				struct arena *arena);

/* Starts the first tick. */
int recorder_begin(struct recorder *recorder, struct sink *sink, struct error *err);
/*
 * Records until `fd` is readable or the boot clock reaches `end_ns`. After a failure of the sink,
 * it may be called again, and still keeps the collection's totals.
 */
int recorder_run(struct recorder *recorder, int fd, int64_t end_ns, struct error *err);
/* Makes the collectors take in what they can now, within the tick. */
int recorder_drain(struct recorder *recorder, struct error *err);
/*
 * Ends the last tick, now or at an `end_ns` that has just passed. What the collectors have not
 * charged of `least`, unless it is NULL, becomes (unattributed).
 */
int recorder_end(struct recorder *recorder, int64_t end_ns, const struct cpu_usage *least,
		 struct error *err);
