/*
 * Decides what to read where streams saw the same usage: a trace before a recorder, a recorder
 * before a run, an outer run before an inner one, and otherwise the stream that began first.
 */
#pragma once

#include "store/catalog.h"

/* The part of a segment that lies in `span`, on its own clock. It holds whole ticks only. */
struct piece {
	struct segment *segment;
	struct span span;
	bool omitted; /* It is not read, being the rest of a tick that another stream saw a part of.
		       */
};

typedef VECTOR(struct piece) piece_vector;

/*
 * Appends the pieces to read for a metric, with each segment's together. They do not depend on the
 * range of a query, so that adjacent ranges add up.
 */
int overlap_settle(struct store_reader *reader, const char *metric, piece_vector *out,
		   struct error *err);
