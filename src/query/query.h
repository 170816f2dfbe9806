/* The query engine. Every front end passes it the options as the user typed them. */
#pragma once

#include "model/scan.h"

enum { QUERY_MAX_METRICS = 64, QUERY_MAX_STEPS = 4000000 };

/* Any text but `metrics` may be NULL. docs/query.md gives their meanings. */
struct query {
	const char *metrics; /* "cpu.time,cpu.wait" */
	const char *by;	     /* "command,cpu" */
	const char *const *where;
	size_t where_count;
	const char *since;
	const char *until;
	const char *step;
	const char *aggregate;
	size_t top;	  /* Rows kept under each parent; 0 keeps all. */
	size_t inner_top; /* Replaces `top` after the first dimension, unless it is 0. */
	int64_t now_ns;	  /* The wall time; 0 reads the clock. */
};

enum aggregate_kind {
	AGGREGATE_SUM,
	AGGREGATE_RATE,
	AGGREGATE_AVG,
	AGGREGATE_MIN,
	AGGREGATE_MAX,
	AGGREGATE_PERCENTILE,
};

struct aggregate {
	enum aggregate_kind kind;
	const char *name;
	uint32_t millionths; /* Of a percentile. */
};

struct answer_metric {
	const struct metric_def *def;
	struct aggregate aggregate;
	bool per_second;   /* Its values are rates. */
	bool unit_seconds; /* Its values are integrals. */
	bool adds_up;	   /* Its rows add up to their parent. */
	int64_t window_ns; /* What each rate behind a counter's min, max or percentile spans. */
	int64_t covered_ns;
	long double unattributed; /* A counter's sum that nobody can be charged for. */
};

/*
 * Rows are in the order of a tree, each before its children. At depth 0 stands the total of each
 * step. A row at depth d has a label of dimension d - 1. What --top merged has no children.
 */
struct answer_row {
	uint32_t depth;
	uint32_t label;
	uint32_t step;
	int64_t covered_ns; /* For the first metric: its host's if the row has one, else any host's.
			     */
};

struct answer {
	struct answer_metric metrics[QUERY_MAX_METRICS];
	size_t metric_count;
	struct groups groups;

	VECTOR(struct answer_row) rows;
	/* In base units, by row and then metric. NaN is unknown. Exact for any 64-bit integer. */
	VECTOR(long double) values;
	long double totals[QUERY_MAX_METRICS]; /* Over the whole range. */
	bool cut;			       /* Whether --top merged any rows. */

	/* Step i starts at first_step_ns + i * step_ns. Without --step, step_ns is 0. */
	int64_t first_step_ns;
	int64_t step_ns;

	/* From the first time covered to the last; what was asked for, if none was. */
	struct span range;
	bool wall; /* Whether instants are wall times. */
	int64_t covered_ns;
	int64_t resolution_ns; /* The longest tick read, or 0 if all was exact. */
	bool runs_only;	       /* Some of the range is covered only by measured commands. */
	VECTOR(struct span) gaps;
	uint64_t lost_events;
	struct intern notes;

	struct arena arena;
};

/* The source must outlive the answer. A wrong query is a usage error that says what would work. */
int query_run(struct source *source, const struct query *query, struct answer **out,
	      struct error *err);
void answer_drop(struct answer **pointer);

static inline const long double *answer_values(const struct answer *answer, size_t row)
{
	return &answer->values.items[row * answer->metric_count];
}

static inline bool answer_row_has_children(const struct answer *answer, size_t row)
{
	return row + 1 < answer->rows.count &&
	       answer->rows.items[row + 1].depth > answer->rows.items[row].depth;
}

/* The start of a row's step. */
static inline int64_t answer_step_ns(const struct answer *answer, const struct answer_row *row)
{
	return (int64_t)(answer->first_step_ns + (int128_t)row->step * answer->step_ns);
}

static inline int64_t answer_gaps_ns(const struct answer *answer)
{
	int64_t total_ns = 0;

	VECTOR_EACH(gap, &answer->gaps)
		total_ns += span_length(*gap);
	return total_ns;
}
