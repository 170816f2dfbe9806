/* Runs a command and measures its tree of processes. See child.h for what becomes of the caller. */
#pragma once

#include "recorder/child.h"

struct task_request {
	char *const *argv;
	const char *id;
	const char *job;
	struct sink *sink; /* NULL to get only the result. */
};

enum task_method {
	METHOD_BPF,	/* All is exact. */
	METHOD_SAMPLED, /* Totals are exact. */
	METHOD_WAIT,	/* Totals only, of the descendants that have ended. */
};

struct task_result {
	int64_t start_time_ns; /* On the wall clock. */
	int64_t wall_ns;
	struct cpu_usage total;
	uint64_t lost_events;
	struct outcome outcome;
	enum task_method method;
	struct error
		problem; /* Why the method is not the best that privileges allow; else empty. */
};

/*
 * Fails only if no process could be made: whatever else goes wrong, the command runs. A failure of
 * the sink stays in the sink.
 */
int task_run(const struct task_request *request, struct task_result *result, struct error *err);
