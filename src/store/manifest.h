/* What a segment or a log says about itself. */
#pragma once

#include "base/bytes.h"
#include "model/origin.h"
#include "model/schema.h"

struct note {
	unsigned metric; /* Or SINK_ANY_METRIC, or SINK_PROCESSES. */
	char *text;
};

/* Zeroed, it is empty. */
struct manifest {
	struct origin origin;
	bool declared[SCHEMA_MAX_METRICS];
	VECTOR(struct note) notes;
};

/* Gives 1 if the note is new, else 0 or -ENOMEM. Notes past the first 256 are dropped. */
int manifest_add_note(struct manifest *manifest, unsigned metric, const char *text);
void manifest_pack(struct buffer *out, const struct manifest *manifest);
/* Replaces the content. Gives 0 or -ENOMEM; on bad input the cursor fails. */
int manifest_unpack(struct cursor *in, struct manifest *manifest);
void manifest_free(struct manifest *manifest);

void schema_pack(struct buffer *out, const struct schema *schema);
/* The schema borrows its strings from the input. On bad input the cursor fails. */
void schema_unpack(struct cursor *in, struct schema *schema);
