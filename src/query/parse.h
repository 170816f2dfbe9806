/* Reads and checks a query's options. */
#pragma once

#include "base/timetext.h"
#include "query/query.h"

struct bound {
	bool given;
	struct instant instant;
};

struct parsed_query {
	VECTOR(struct filter) filters;
	struct bound since;
	struct bound until;
	int64_t now_ns;
};

/* Fills the answer's metrics, dimensions and step too. Texts go in the answer's arena. */
int query_parse(const struct schema *schema, const struct query *query, struct parsed_query *out,
		struct answer *answer, struct error *err);
void parsed_query_free(struct parsed_query *parsed);
