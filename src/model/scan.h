/*
 * The scan interface, through which the query engine reads. A source does the filtering, grouping
 * and summing, and settles overlaps between its streams.
 *
 * Times are wall times, or the data's own where it has no wall clock. A tick belongs to the step
 * that holds its start. Any call may give -EAGAIN, after the source has found damage and set it
 * aside: the query then starts again.
 */
#pragma once

#include "base/clock.h"
#include "model/cell.h"
#include "model/labels.h"
#include "model/origin.h"
#include "model/trie.h"

enum { SCAN_MAX_DIMENSIONS = 16, SCAN_MAX_FILTERS = 1024 };

/* Filters on one dimension that are not negated are alternatives; all others must hold. */
struct filter {
	const char *dimension;
	const char *glob;
	bool negated;
};

/* The groups of one query, which all its scans add to. A group is a leaf of the trie. */
struct groups {
	size_t depth;
	const char *dimensions[SCAN_MAX_DIMENSIONS];
	struct labels labels[SCAN_MAX_DIMENSIONS];
	struct trie trie;
};

struct scan_request {
	const char *metric;
	const struct filter *filters;
	size_t filter_count;
	struct span range; /* Holds every grid that the scan will be given. */
	struct groups *groups;
};

/* Step i is [edges[i], edges[i + 1]). */
struct grid {
	const int64_t *edges;
	size_t steps;
};

/* The step that holds an instant; the nearest one for an instant outside the grid. */
size_t grid_step(struct grid grid, int64_t time_ns);

/* A stretch of data, for placing a range before anything is read. */
struct stretch {
	struct span span;
	int64_t wall_offset_ns;
	enum role role;
	bool has_wall_clock;
	bool has_metric;
};

/* Time that the data accounts for: one tick, or a span of exact data. */
struct cover {
	struct span span;
	int64_t resolution_ns;
	uint32_t host;	  /* Its label, if the groups have that dimension; else 0. */
	uint32_t machine; /* Stands for the host and its boot. */
	enum role role;
};

typedef VECTOR(struct stretch) stretch_vector;
typedef VECTOR(struct cover) cover_vector;

enum { PARTS_AT_ONCE = 256 };

/* By column: each part is some of one group's usage in one step. */
struct parts {
	size_t count;
	uint32_t step[PARTS_AT_ONCE];
	uint32_t group[PARTS_AT_ONCE];
	uint64_t amount[PARTS_AT_ONCE];	 /* A counter's. */
	struct cell cell[PARTS_AT_ONCE]; /* Any other metric's. A histogram's lies in one bucket. */
	struct span span[PARTS_AT_ONCE]; /* From scan levels: when the gauge stood at cell.min. */
	/* For METRIC_NO_TOTAL: an odd number that tells the group's resources apart. */
	uint64_t member[PARTS_AT_ONCE];
};

/* Takes parts in any order, with any number for the same step and group. */
struct part_consumer {
	int (*take)(void *context, const struct parts *parts, struct error *err);
	void *context;
};

struct scan;

struct scan_ops {
	/* Appends the covers that belong to a span, in any order. */
	int (*covers)(struct scan *scan, struct span span, cover_vector *out, struct error *err);
	int (*totals)(struct scan *scan, struct grid grid, struct part_consumer out,
		      struct error *err);
	/* Each level that a gauge held, cut at the grid's edges and to `within`. */
	int (*levels)(struct scan *scan, struct grid grid, struct span within,
		      struct part_consumer out, struct error *err);
	void (*close)(struct scan *scan);
};

struct scan {
	const struct scan_ops *ops;
	struct intern notes;	/* What the data in the range says about this metric. */
	struct span omitted;	/* Holds the parts of ticks that an overlap made unusable. */
	uint128_t unattributed; /* How much of a counter's totals so far had no owner. */
};

struct source;

struct source_ops {
	/* Appends the stretches of the hosts that pass the filters. Ignores range and groups. */
	int (*survey)(struct source *source, const struct scan_request *request,
		      stretch_vector *out, struct error *err);
	/* The request must outlive the scan, and the source must outlive the groups. */
	int (*open)(struct source *source, const struct scan_request *request, struct scan **out,
		    struct error *err);
};

struct source {
	const struct source_ops *ops;
	const struct schema *schema; /* The built-in definitions and those of all its streams. */
	struct intern warnings;	     /* What it could not read. */
};
