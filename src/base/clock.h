/* Time is a signed count of nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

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
