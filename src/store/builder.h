/* Builds one segment. */
#pragma once

#include "store/dictionary.h"
#include "store/manifest.h"
#include "store/tree.h"

struct builder {
	const struct schema *schema;
	struct dictionary dictionary;
	struct output output;
	struct tree *trees[SCHEMA_MAX_METRICS];
	struct leaf *scratch;
};

/* Borrows the schema and the file. With an `fd` of -1, the segment is left in output.buffer. */
void builder_init(struct builder *builder, const struct schema *schema, int fd);
/* The rows' tuples must be in the dictionary. */
int builder_write(struct builder *builder, unsigned metric, const struct row *rows, size_t count,
		  struct error *err);
/* Spans of exact data that touch become one; ticks stay apart. */
int builder_cover(struct builder *builder, struct span span, bool exact, struct error *err);
int builder_finish(struct builder *builder, const struct manifest *manifest, struct error *err);
void builder_free(struct builder *builder);
