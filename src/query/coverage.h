/* How much time the data accounts for: the divisor of rates and averages. */
#pragma once

#include "query/query.h"

struct covered {
	uint32_t step;
	uint32_t host;
	int64_t ns;
	int64_t reached_ns;
	const struct cover *latest; /* The one that reached so far. */
};

/* By step and host. Host 0 stands for the time that any host covers. Zero it to begin. */
struct coverage {
	VECTOR(struct covered) any_host; /* By step. */
	VECTOR(struct covered) hosts;
	struct map index;
};

/* Replaces `out` with the scan's covers in a span, by start. */
int covers_read(struct scan *scan, struct span span, cover_vector *out, struct error *err);
int64_t covers_total_ns(const cover_vector *covers);
/* Sorts them by start. This and the next two give 0 or -ENOMEM. */
int covers_sort(cover_vector *covers);

/* Replaces the content with how sorted covers fall on a grid. */
int coverage_measure(struct coverage *coverage, const cover_vector *covers, struct grid grid);
int coverage_add(struct coverage *coverage, size_t step, uint32_t host, int64_t ns);
int64_t coverage_ns(const struct coverage *coverage, size_t step, uint32_t host);
void coverage_free(struct coverage *coverage);

/* Sets the answer's range, gaps and resolution from all its metrics' sorted covers. Gives 0 or
 * -ENOMEM. */
int coverage_describe(const cover_vector *covers, struct span omitted, struct answer *answer);

/* The instants that decide which steps a cover belongs to. */
static inline struct span cover_anchor(const struct cover *cover)
{
	return (struct span){cover->span.start_ns,
			     cover->resolution_ns ? cover->span.start_ns + 1 : cover->span.end_ns};
}
