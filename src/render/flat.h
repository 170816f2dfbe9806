/* An answer as one record for each innermost group, which is what CSV and JSON both hold. */
#pragma once

#include <stdio.h>

#include "query/query.h"

enum { FLAT_MAX_FIELDS = 1 + SCAN_MAX_DIMENSIONS + QUERY_MAX_METRICS };

struct flat_syntax {
	const char *(*quote)(struct arena *arena, const char *name);
	const char *unknown;
	const char *instant_quote;
	const char *between_records;
	const char *after_record;
	/* What comes before each field. */
	const char *leads[FLAT_MAX_FIELDS];
};

/* Gives the fields' names and their number. They need no quoting. */
size_t flat_names(const struct answer *answer, const char *names[FLAT_MAX_FIELDS]);
/* Gives 0 or -ENOMEM. */
int flat_write(FILE *out, struct answer *answer, const struct flat_syntax *syntax);
