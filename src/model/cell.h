/* The summary of some rows. Cells merge in any order. */
#pragma once

#include "base/sort.h"

struct cell {
	/* A counter's amount, a gauge's integral in unit-nanoseconds, or the sum of samples. */
	int128_t sum;
	/* The time that a gauge had a value, or the count of samples. A counter has none. */
	uint64_t weight;
	/* Of the levels or the samples. Meaningless without weight. */
	int64_t min;
	int64_t max;
};

static inline void cell_merge(struct cell *into, const struct cell *from)
{
	into->min = into->weight ? MIN(into->min, from->min) : from->min;
	into->max = into->weight ? MAX(into->max, from->max) : from->max;
	into->sum = (int128_t)((uint128_t)into->sum + from->sum);
	into->weight += from->weight;
}

static inline struct cell cell_of_level(int64_t level, uint64_t length_ns)
{
	return (struct cell){.sum = (int128_t)level * length_ns,
			     .weight = length_ns,
			     .min = level,
			     .max = level};
}

/* Samples that come together are taken to equal their mean. */
static inline struct cell cell_of_samples(uint64_t count, uint64_t sum)
{
	uint64_t mean = count > 1 ? sum / count : sum;
	int64_t sample = (int64_t)MIN(mean, INT64_MAX);

	return (struct cell){.sum = sum, .weight = count, .min = sample, .max = sample};
}

/* Histograms have 64 buckets to a doubling, so the values in one differ by under 1.6%. */
enum { HISTOGRAM_BUCKET_BITS = 18 };

/* Buckets sort as their values do. */
static inline uint32_t histogram_bucket(double value)
{
	return sort_key_real(value) >> (64 - HISTOGRAM_BUCKET_BITS);
}
