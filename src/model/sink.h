/*
 * The sink is where every source writes. A source describes itself, writes rows, and calls
 * sink_cover() to say which time they account for. One thread uses a sink at a time.
 *
 * A ticked source writes each tick's rows at the tick's start, then covers the tick. An exact
 * source writes rows at their own times, roughly in the order that they end, and covers the time
 * so far every 100,000 rows or so, which lets the sink bound its memory.
 *
 * Writing a row cannot fail: the first error is kept, and sink_cover() returns it.
 */
#pragma once

#include "base/clock.h"
#include "model/origin.h"
#include "model/schema.h"

/* Remembers a sink's id for something. Zero it with its owner, and whenever the owner changes. */
struct sink_memo {
	uint32_t epoch;
	uint32_t id;
};

/*
 * One incarnation of a resource. The source owns it, and may free it once no further row names
 * it: the sink copies what it needs, and takes equal contents for the same resource.
 */
struct resource {
	struct sink_memo memo;
	struct resource *parent; /* Of the parent kind; NULL if unknown. */
	/* NULL is unknown; "" is known to be none, as for a process outside any container. */
	const char *texts[RESOURCE_MAX_TEXTS];
	uint64_t number; /* A pid, a tid or a CPU's number. */
	/*
	 * Incarnations with the same number and birth are one process or thread, which is shown
	 * under the name of its last one in the range. Live sources give the kernel's start time.
	 */
	uint64_t birth;
	int64_t since_ns; /* When this incarnation began; 0 will do for the first. */
};

/* A resource of this number is (unattributed) in all but the texts that it has, such as its task.
 */
#define NUMBER_OF_NOBODY UINT64_MAX

/* Stands for what a limit merged. In a tuple, NULL stands for (unattributed). */
extern struct resource resource_other;

/* A metric's two ends. One tuple serves all metrics between the same two kinds, and no others. */
struct tuple {
	struct sink_memo memo;
	struct resource *from;
	struct resource *to; /* NULL for a metric that sits on one resource. */
};

struct row {
	uint64_t tuple;
	int64_t start_ns;
	/* A slice's or a level's length in ns, a histogram's count of samples, else 0. */
	uint64_t extent;
	/* An amount, 0 for a slice, a signed level, or the sum of the samples. */
	uint64_t value;
};

enum {
	SINK_BATCH_ROWS = 4096,
	SINK_ANY_METRIC = SCHEMA_MAX_METRICS,
	SINK_PROCESSES,
};

struct sink;

/* What a destination implements. */
struct sink_ops {
	int (*describe)(struct sink *sink, const struct origin *origin, struct error *err);
	int (*declare)(struct sink *sink, unsigned metric, struct error *err);
	int (*note)(struct sink *sink, unsigned metric, const char *text, struct error *err);
	/* Sets the tuple's memo for the current epoch. */
	int (*identify)(struct sink *sink, unsigned metric, struct tuple *tuple, struct error *err);
	int (*write)(struct sink *sink, unsigned metric, const struct row *rows, size_t count,
		     struct error *err);
	/* Calls sink_flush() when it needs the rows that still wait. */
	int (*cover)(struct sink *sink, struct span span, struct error *err);
};

struct sink_batch {
	struct row *next;
	struct row *end;
	struct row *rows;
};

struct sink {
	const struct sink_ops *ops;
	uint32_t epoch; /* Memos from any other epoch, or any other sink, are stale. */
	int status;
	struct sink_batch batches[SCHEMA_MAX_METRICS];
	struct error error;
};

/*
 * Comes before the first cover. A ticked source calls it again between ticks when the origin
 * changes, as when the wall clock steps.
 */
void sink_describe(struct sink *sink, const struct origin *origin);
/* Says that the metric is measured, so that no rows mean zero and not unknown. Rows imply it. */
void sink_declare(struct sink *sink, unsigned metric);
/*
 * Adds a remark to answers about the metric, about any (SINK_ANY_METRIC), or that group or filter
 * by processes (SINK_PROCESSES): why something is missing, or that it is an estimate. Repeating a
 * note is harmless.
 */
void sink_note(struct sink *sink, unsigned metric, const char *text);
/* Covers a span that starts no earlier than the last one ended. */
int sink_cover(struct sink *sink, struct span span, struct error *err);

/* The slow path of sink_row(). False if the sink has failed. */
bool sink_prepare(struct sink *sink, unsigned metric, struct tuple *tuple);

static inline void sink_row(struct sink *sink, unsigned metric, struct tuple *tuple,
			    int64_t start_ns, uint64_t extent, uint64_t value)
{
	struct sink_batch *batch = &sink->batches[metric];

	if (UNLIKELY(tuple->memo.epoch != sink->epoch || batch->next == batch->end) &&
	    !sink_prepare(sink, metric, tuple))
		return;
	*batch->next++ = (struct row){
		.tuple = tuple->memo.id, .start_ns = start_ns, .extent = extent, .value = value};
}

/* A counter grew by `amount` at an instant, or in the tick that starts then. */
static inline void sink_add(struct sink *sink, unsigned metric, struct tuple *tuple,
			    int64_t time_ns, uint64_t amount)
{
	if (amount)
		sink_row(sink, metric, tuple, time_ns, 0, amount);
}

/* A counter of time ran from start to end. For exact sources. */
static inline void sink_slice(struct sink *sink, unsigned metric, struct tuple *tuple,
			      int64_t start_ns, int64_t end_ns)
{
	if (end_ns > start_ns)
		sink_row(sink, metric, tuple, start_ns, (uint64_t)end_ns - start_ns, 0);
}

/* A gauge stood at `level`. A ticked source says so for every tick; repeats take no space. */
static inline void sink_level(struct sink *sink, unsigned metric, struct tuple *tuple,
			      int64_t start_ns, int64_t end_ns, int64_t level)
{
	if (end_ns > start_ns)
		sink_row(sink, metric, tuple, start_ns, (uint64_t)end_ns - start_ns, level);
}

/* A histogram gained `count` samples of about the same size, which add up to `sum`. */
static inline void sink_samples(struct sink *sink, unsigned metric, struct tuple *tuple,
				int64_t time_ns, uint64_t count, uint64_t sum)
{
	if (count)
		sink_row(sink, metric, tuple, time_ns, count, sum);
}

/* For destinations. */
void sink_init(struct sink *sink, const struct sink_ops *ops);
/* Makes every memo stale. No rows may be waiting. */
void sink_new_epoch(struct sink *sink);
/* Writes the rows that wait, and returns the sink's first error. */
int sink_flush(struct sink *sink, struct error *err);
void sink_release(struct sink *sink);
