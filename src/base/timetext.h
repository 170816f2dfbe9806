/* Durations and instants as people type and read them. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

/* Reads "250ms", "1.5s", "5 min" or "1h30m". Failure is a usage error. */
int duration_parse(const char *text, int64_t *out_ns, struct error *err);

enum instant_base {
	INSTANT_WALL,	     /* ns since 1970, UTC */
	INSTANT_TIME_OF_DAY, /* ns after 00:00 by the local clock, on a day still to be chosen */
	INSTANT_FROM_NOW,    /* ns from now, which for a trace is its end */
	INSTANT_FROM_START,  /* ns after the data's start */
	INSTANT_OWN_CLOCK,   /* ns on the data's own clock */
};

struct instant {
	enum instant_base base;
	int64_t ns;
};

/* Reads any spelling in docs/query.md. `now_ns` says when today is. Failure is a usage error. */
int instant_parse(const char *text, int64_t now_ns, struct instant *out, struct error *err);

/* The wall time of a time of day, `days` after the local day that holds `day_ns`. */
int time_of_day_on(int64_t time_of_day_ns, int64_t day_ns, int days, int64_t *out_ns,
		   struct error *err);

/* Short text that is returned by value, so that it can stand in an argument list. */
struct short_text {
	char text[64];
};

/* Three figures or so, as in "75.0s" or "1.25ms". */
struct short_text duration_text(long double ns);
/* RFC 3339 in UTC, or @SECONDS where there is no wall clock; nine decimals. */
struct short_text instant_text(int64_t ns, bool wall);
/* Local time, or @SECONDS, in a form that instant_parse() reads. */
struct short_text instant_local_text(int64_t ns, bool wall, int decimals);
