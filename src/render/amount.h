/* Numbers as text. NaN is unknown. */
#pragma once

#include "base/timetext.h"
#include "query/query.h"

/* For people: about three figures and a unit, as in "1.25GiB"; "-" if unknown. */
struct short_text amount_text(enum unit unit, long double value);
/* The same, with "/s" after a rate. */
struct short_text metric_text(const struct answer_metric *metric, long double value);
/* A fraction as a percentage; "" if unknown. */
struct short_text percent_text(double share);
/* Without trailing zeros, as in "1s". */
struct short_text round_duration_text(int64_t ns);
/* The decimals of a second that it takes to tell instants this far apart: 0, 3, 6 or 9. */
int decimals_for(int64_t ns);

/* For programs: base units, never an exponent; "" if unknown. Fractions get nine figures. */
struct short_text exact_text(long double value, bool fractional);
/* Rates, integrals and mean counts have fractions. Amounts and durations are rounded. */
bool metric_is_fractional(const struct answer_metric *metric);
