/* One pass over one metric: its aggregate for every slot. */
#pragma once

#include "query/slots.h"
#include "query/spread.h"

/* Zero all but the first five members to begin. */
struct tally {
	const struct answer_metric *metric;
	struct scan *scan;
	const cover_vector *covers;
	struct slots *slots;
	struct grid grid; /* The query's steps, also where the slots take the range as a whole. */

	struct coverage coverage;
	VECTOR(int128_t) sums;
	VECTOR(uint64_t) weights;
	struct spread spread;
	VECTOR(uint64_t) members;
	uint32_t found[PARTS_AT_ONCE];
	VECTOR(long double) spread_values;
};

/* Reading adds slots, so all of a pass's tallies read before any finishes. */
int tally_read(struct tally *tally, struct error *err);
int tally_finish(struct tally *tally, struct error *err);
/* NaN is unknown. */
long double tally_value(const struct tally *tally, uint32_t slot);
/* The value of several children of `parent` together, for a metric that adds up. */
long double tally_value_of_all(const struct tally *tally, uint32_t parent,
			       const struct keyed *slots, size_t count);
/* Keys each slot so that siblings sort by falling value, with unknown last. Close values may tie.
 */
void tally_rank(const struct tally *tally, struct keyed *slots, size_t count);
void tally_free(struct tally *tally);

/* Fills `found` with the slots of the parts, whose steps are given apart. */
int tally_place(struct tally *tally, const struct parts *parts, const uint32_t *steps,
		struct error *err);

/* The peak of a group is the peak of its sum, so these two follow the sums through time. */
int tally_read_rates(struct tally *tally, struct error *err);
int tally_read_levels(struct tally *tally, struct error *err);

/* The length of time that one rate spans in tally_read_rates(). */
int64_t rate_window_ns(const cover_vector *covers, struct span range, int64_t step_ns);
