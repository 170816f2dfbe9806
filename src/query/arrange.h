/* Turns tallied slots into an answer's rows: sorted, and cut to the top ones. */
#pragma once

#include "query/tally.h"

struct arrangement {
	const struct slots *slots;
	const struct tally *tallies; /* One for each of the answer's metrics. */
	size_t top;
	size_t inner_top;
	bool *shown; /* By slot. Unless it is NULL, it is set for those that get a row. */
};

/*
 * Replaces the answer's rows. The values of a row that --top merged are right only for metrics that
 * add up. Gives 0 or -ENOMEM.
 */
int arrange_rows(const struct arrangement *arrangement, struct answer *answer);
/* Numbers the labels that would read alike, among those of the groups. Gives 0 or -ENOMEM. */
int arrange_labels(struct groups *groups);
