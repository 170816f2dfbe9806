/* Gives resources and tuples their ids within one segment. A zeroed dictionary is empty. */
#pragma once

#include "model/sink.h"
#include "store/table.h"

struct dictionary {
	struct tables tables;
	struct buffer strings; /* Each ends in a NUL. */
	struct map string_index;
};

/* Sets the memos of the tuple and of its resources. */
int dictionary_identify(struct dictionary *dictionary, const struct schema *schema, uint32_t epoch,
			unsigned metric, struct tuple *tuple, struct error *err);
/* Whether it is time to start a new segment, which keeps a writer's memory bounded. */
bool dictionary_full(const struct dictionary *dictionary);
/* About how much memory it takes, and sealing it would. */
size_t dictionary_bytes(const struct dictionary *dictionary);
void dictionary_free(struct dictionary *dictionary);
