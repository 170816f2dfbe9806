/* Turns the events of one trace into rows. docs/traces.md has the rules. */
#pragma once

#include "model/sink.h"
#include "track/event.h"

struct trace_summary {
	struct span span;
	uint64_t events; /* Those that the tracker uses. */
	uint64_t lost;
	unsigned cpus;
	uint64_t metrics; /* Bits (1 << metric) of those that the trace gives. */
};

struct tracker;

/* NULL if memory ran out. The caller describes the origin to the sink before any event. */
struct tracker *tracker_new(struct sink *sink, const struct trace_facts *facts);
void tracker_drop(struct tracker **owner);

int tracker_push(struct tracker *tracker, const struct event *events, size_t count,
		 struct error *err);
/* Closes what is still open, and covers the rest. Gives -ENODATA if no event had a time. */
int tracker_finish(struct tracker *tracker, const struct trace_facts *facts,
		   struct trace_summary *out, struct error *err);
