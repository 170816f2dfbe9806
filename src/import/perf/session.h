/* What a perf recording says about itself, which is the key to its records. */
#pragma once

#include <linux/perf_event.h>

#include "base/map.h"
#include "import/tracefs/preamble.h"

enum {
	SESSION_MAX_ATTRS = 1 << 14,
	SESSION_MAX_IDS = 1 << 20,
	SESSION_NEAR_IDS = 1 << 14,
	RECORD_HEADER_SIZE = sizeof(struct perf_event_header),
};

/* The records that perf adds to the kernel's. */
enum {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

/* Where the fields lie in a run of fixed size; -1 for those that it lacks. */
struct stamp_layout {
	int size;
	int id_at;
	int tid_at; /* The pid comes first. */
	int time_at;
	int cpu_at;
};

/* How much a tracepoint's samples look like sched_switch's. See guess.h. */
struct likeness {
	bool ruled_out;
	unsigned long_size;
	unsigned links;
	uint32_t last_cpu;
	uint32_t last_next_tid;
};

/* One event that perf opened. */
struct attr {
	struct stamp_layout head;    /* Opens each of its samples. */
	struct stamp_layout trailer; /* Closes each of its other records. */
	uint64_t sample_type;
	uint64_t read_format;
	bool is_tracepoint; /* With raw records. */
	uint64_t config;
	const struct raw_format *format; /* NULL if its samples mean nothing. */
	struct likeness likeness;
};

/* Zero all but `import` to begin. */
struct session {
	struct import *import;
	bool swap;
	bool in_folder; /* The header says that its samples are in other files. */
	VECTOR(struct attr) attrs;
	/* Both give an attr's index plus 1. The kernel counts ids up, so most are in the array. */
	struct map attr_by_id;
	uint64_t least_near_id;
	uint16_t attr_by_near_id[SESSION_NEAR_IDS];
	size_t time_reach; /* Where the time ends in all samples, or 0 if they differ. */
	struct preamble tracing;
	bool has_formats;
	bool bound; /* Each attr has its format. */
};

/* Where a file's records are. */
struct record_span {
	struct cursor records;
	const char *cut_short; /* If they end before they should, why. */
};

bool session_probe(const uint8_t *head, size_t size);
int session_open(struct session *session, const char *path, struct mapping file,
		 struct record_span *out, struct error *err);
void session_free(struct session *session);

/*
 * In pipe mode, the header comes as records. These take their bodies, and give -EBADMSG for
 * damage and -E2BIG past the limits.
 */
int session_read_attr(struct session *session, struct cursor in);
int session_read_feature(struct session *session, struct cursor in);
int session_read_tracing(struct session *session, struct cursor in);

/* Gives each attr its format, after either has changed. */
void session_bind(struct session *session);

static inline bool session_has(const struct session *session, enum event_type type)
{
	return session->import->facts.enabled >> type & 1;
}
