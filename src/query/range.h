/* Places a query's range and steps in time, which may depend on where the data is. */
#pragma once

#include "query/parse.h"

struct range {
	struct span asked;   /* An open end reaches to the limit of time. */
	struct span data;    /* Where the metrics are, or else any data. May be empty. */
	struct span omitted; /* As in struct scan. */
	bool has_metrics;
	bool wall;
};

int range_resolve(const struct parsed_query *query, const stretch_vector *stretches,
		  struct range *out, struct error *err);

typedef VECTOR(int64_t) edge_vector;

/*
 * Sets the answer's first step, and gives the edges of its steps. `starts` holds the instants at
 * which covers start, or that exact ones hold; only steps that reach into it are made.
 */
int range_divide(const struct parsed_query *query, struct span asked, struct span starts,
		 struct answer *answer, edge_vector *out, struct error *err);
