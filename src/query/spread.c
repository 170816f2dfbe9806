#include "query/spread.h"

#include <math.h>

static void merge(struct extremes *into, struct extremes from)
{
	into->min = into->weight ? MIN(into->min, from.min) : from.min;
	into->max = into->weight ? MAX(into->max, from.max) : from.max;
	into->weight += from.weight;
}

int spread_add(struct spread *spread, uint32_t slot, struct extremes values)
{
	if (!values.weight)
		return 0;
	TRY(vector_extend(&spread->slots, slot + 1));
	merge(&spread->slots.items[slot], values);
	if (spread->aggregate.kind == AGGREGATE_AVG) {
		TRY(vector_extend(&spread->sums, slot + 1));
		spread->sums.items[slot] += (long double)values.min * values.weight;
	}
	if (spread->aggregate.kind != AGGREGATE_PERCENTILE)
		return 0;

	uint64_t key = (uint64_t)slot << HISTOGRAM_BUCKET_BITS | histogram_bucket(values.min);
	int64_t at = map_number(&spread->index, key);
	if (at < 0)
		return -ENOMEM;
	if ((size_t)at == spread->keys.count) {
		TRY(vector_push(&spread->keys, (struct keyed){.key = key, .value = at}));
		TRY(vector_extend(&spread->buckets, at + 1));
	}
	merge(&spread->buckets.items[at], values);
	return 0;
}

/* By nearest rank, with a bucket's values taken to lie evenly between its extremes. */
static int read_percentiles(struct spread *spread, long double *out)
{
	uint64_t below = 0, previous = UINT64_MAX;

	TRY(sort_keyed(spread->keys.items, spread->keys.count));
	VECTOR_EACH(key, &spread->keys) {
		uint64_t slot = key->key >> HISTOGRAM_BUCKET_BITS;
		struct extremes bucket = spread->buckets.items[key->value];
		uint128_t scaled =
			(uint128_t)spread_weight(spread, slot) * spread->aggregate.millionths;
		uint64_t rank = MAX((uint64_t)((scaled + 999999) / 1000000), 1);

		below = slot == previous ? below : 0;
		previous = slot;
		if (rank > below && rank - below <= bucket.weight)
			out[slot] = bucket.min + ((long double)bucket.max - bucket.min) *
							 (rank - below - 1) /
							 MAX(bucket.weight - 1, 1);
		below += bucket.weight;
	}
	return 0;
}

int spread_read(struct spread *spread, long double *out, size_t count)
{
	enum aggregate_kind kind = spread->aggregate.kind;

	for (size_t slot = 0; slot < count; slot++) {
		uint64_t weight = spread_weight(spread, slot);
		if (!weight)
			out[slot] = NAN;
		else if (kind == AGGREGATE_AVG)
			out[slot] = spread->sums.items[slot] / weight;
		else if (kind == AGGREGATE_MIN)
			out[slot] = spread->slots.items[slot].min;
		else
			out[slot] = spread->slots.items[slot].max;
	}
	return kind == AGGREGATE_PERCENTILE ? read_percentiles(spread, out) : 0;
}

void spread_free(struct spread *spread)
{
	vector_free(&spread->slots);
	vector_free(&spread->sums);
	map_free(&spread->index);
	vector_free(&spread->keys);
	vector_free(&spread->buckets);
}
