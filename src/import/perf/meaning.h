/* Turns perf's records into events. */
#pragma once

#include "import/perf/record.h"

struct cpu_progress {
	int64_t last_ns; /* 0 until its first sample. */
	int32_t running_tid;
};

/* Zero all but `session` to begin. */
struct meaning {
	struct session *session;
	/*
	 * In a container, perf's own fields hold the container's ids, while tracepoints hold the
	 * host's. Events use the host's, which samples reveal.
	 */
	bool in_namespace;
	unsigned previewed;
	struct map host_ids;
	int64_t end_ns;	 /* The latest sample so far. */
	bool understood; /* Some sample has meant more than a mark. */
	struct cpu_progress cpus[EVENT_MAX_CPUS];
};

int meaning_learn_ids(struct meaning *meaning, const struct record *record);

/* Whether the record shows that its CPU is being traced. */
static inline bool meaning_is_sample(const struct meaning *meaning, const struct record *record)
{
	return record->type == PERF_RECORD_SAMPLE || (record->type == PERF_RECORD_SWITCH_CPU_WIDE &&
						      !session_has(meaning->session, EVENT_SWITCH));
}

/* Sees each timed record in the file's order, ahead of meaning_send(). */
static inline int meaning_preview(struct meaning *meaning, const struct record *record)
{
	enum { TELLING_SAMPLES = 4096 };

	if (meaning_is_sample(meaning, record))
		meaning->end_ns = MAX(meaning->end_ns, record->time_ns);
	if (LIKELY(meaning->previewed >= TELLING_SAMPLES && !meaning->in_namespace))
		return 0;
	return meaning_learn_ids(meaning, record);
}

/* Takes stamped records in order of time. Gives -EBADMSG for one that is damaged. */
int meaning_send(struct meaning *meaning, const struct record *record);
/* After damage, each CPU's data ends with its own last sample. */
int meaning_finish(struct meaning *meaning, bool damaged);
void meaning_free(struct meaning *meaning);
