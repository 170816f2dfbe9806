/* Up to LEAF_MAX_ROWS rows of one metric, as four packed columns. */
#pragma once

#include "model/sink.h"
#include "store/column.h"
#include "store/format.h"

/* The padding keeps the columns from competing for the same cache sets. */
struct leaf {
	uint64_t tuple[LEAF_MAX_ROWS + 24];
	uint64_t extent[LEAF_MAX_ROWS + 24];
	uint64_t value[LEAF_MAX_ROWS + 24];
	uint64_t start[LEAF_MAX_ROWS + 24];
};

/* Packs the rows in the given order (NULL: as they are), and gives the span that holds them. */
struct span leaf_pack(struct buffer *out, enum metric_type type, const struct row *rows,
		      const uint16_t *order, size_t count, struct leaf *scratch);
/* `start_ns` is the start of that span. */
void leaf_unpack(struct cursor *in, enum metric_type type, int64_t start_ns, size_t count,
		 struct leaf *out);
/* For a counter's leaf whose times do not matter: fills `tuple`, and gives each row's amount. */
const uint64_t *leaf_unpack_amounts(struct cursor *in, size_t count, struct leaf *out);
