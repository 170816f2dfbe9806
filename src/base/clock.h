/* Time is a signed count of nanoseconds. */
#pragma once

#include <time.h>

#include "base/macros.h"

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

/* Instants lie within this distance of their clock's zero (146 years), so differences fit. */
#define TIME_LIMIT_NS ((INT64_C(1) << 62) - 1)

/* The half-open range [start_ns, end_ns). */
struct span {
	int64_t start_ns;
	int64_t end_ns;
};

static inline int64_t clock_read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* Division that rounds down for negative times too. `unit` is positive. */
static inline int64_t floor_div(int64_t value, int64_t unit)
{
	return value / unit - (value % unit < 0);
}

static inline int64_t span_length(struct span span)
{
	return span.end_ns - span.start_ns;
}

static inline bool span_empty(struct span span)
{
	return span.end_ns <= span.start_ns;
}

/* The common part, which may be empty. */
static inline struct span span_clip(struct span a, struct span b)
{
	return (struct span){MAX(a.start_ns, b.start_ns), MIN(a.end_ns, b.end_ns)};
}

/* The least span that holds both. An empty one counts for nothing. */
static inline struct span span_hull(struct span a, struct span b)
{
	if (span_empty(a) || span_empty(b))
		return span_empty(a) ? b : a;
	return (struct span){MIN(a.start_ns, b.start_ns), MAX(a.end_ns, b.end_ns)};
}

/* Stops at the limits of time, so that the result can be shifted again. */
static inline int64_t time_shift(int64_t time_ns, int64_t by_ns)
{
	int128_t shifted = (int128_t)time_ns + by_ns;

	return (int64_t)MAX(-TIME_LIMIT_NS, MIN(shifted, TIME_LIMIT_NS));
}

static inline struct span span_shift(struct span span, int64_t by_ns)
{
	return (struct span){time_shift(span.start_ns, by_ns), time_shift(span.end_ns, by_ns)};
}

#define ALL_TIME ((struct span){-TIME_LIMIT_NS, TIME_LIMIT_NS})
