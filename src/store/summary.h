/* The running per-tuple summary of the rows under a node that is being built. */
#pragma once

#include "base/map.h"
#include "model/cell.h"
#include "model/sink.h"
#include "store/column.h"

/* Zero all but `type` to begin. Each function that gives an int gives 0 or -ENOMEM. */
struct summary {
	enum metric_type type;
	VECTOR(uint64_t) amounts; /* A counter's, by tuple. */
	/* Any other metric's, by tuple and bucket. */
	struct map index;
	keyed_vector keys;
	VECTOR(struct cell) cells;
};

/* Every row's tuple is below `tuple_count`. */
int summary_add(struct summary *summary, const struct row *rows, size_t count, size_t tuple_count);
size_t summary_entries(const struct summary *summary);
int summary_pack(struct buffer *out, struct summary *summary);
/* Adds `from` to `into`, and empties it. */
int summary_move(struct summary *into, struct summary *from);
void summary_free(struct summary *summary);
