/* The spread of the values that each slot took: extremes, mean and percentiles. */
#pragma once

#include "query/query.h"

struct extremes {
	double min;
	double max;
	uint64_t weight;
};

/* Zero all but `aggregate` to begin. The functions give 0 or -ENOMEM. */
struct spread {
	struct aggregate aggregate;
	VECTOR(struct extremes) slots;
	VECTOR(long double) sums; /* For the mean. */
	/* For percentiles, by slot and bucket. */
	struct map index;
	keyed_vector keys;
	VECTOR(struct extremes) buckets;
};

/* The values lie within one histogram bucket. */
int spread_add(struct spread *spread, uint32_t slot, struct extremes values);
/* Gives the aggregate of each slot below `count`; NaN for one that took no value. */
int spread_read(struct spread *spread, long double *out, size_t count);
void spread_free(struct spread *spread);

static inline uint64_t spread_weight(const struct spread *spread, uint32_t slot)
{
	return slot < spread->slots.count ? spread->slots.items[slot].weight : 0;
}
