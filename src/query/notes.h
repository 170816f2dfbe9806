/* What an answer must say beside its numbers. */
#pragma once

#include "query/range.h"

/* Each gives 0 or -ENOMEM. */
int notes_copy(struct answer *answer, const struct intern *notes);
/* Explains whatever is missing from a finished answer. */
int notes_explain(struct answer *answer, const struct range *range,
		  const struct parsed_query *query);
