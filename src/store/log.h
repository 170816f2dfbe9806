/* A live stream's newest ticks: one checksummed frame each, appended with one write. */
#pragma once

#include "store/builder.h"

struct held_level {
	int64_t level;
	/* In the writer, the last frame that gave it; in a replay, the frame that it dates from. */
	uint64_t frame;
};

/* Zero all but `schema` to begin. */
struct log {
	const struct schema *schema;
	struct dictionary dictionary;
	size_t strings_logged;
	uint64_t frames;
	VECTOR(struct row) rows[SCHEMA_MAX_METRICS];
	VECTOR(struct held_level) held[SCHEMA_MAX_METRICS]; /* By tuple. */
	struct leaf *scratch;
};

/* Keeps rows for the next frame. Gives 0 or -ENOMEM. */
int log_add(struct log *log, unsigned metric, const struct row *rows, size_t count);
/*
 * Appends to `out` the bytes that the file gains for one tick. The manifest may be NULL if the
 * log has it already. Gives 0 or -ENOMEM.
 */
int log_pack_frame(struct log *log, const struct manifest *manifest, struct span span,
		   struct buffer *out);
/* Leaves it ready for a new file. */
void log_free(struct log *log);

struct replay {
	size_t log_bytes;
	size_t frames;
	size_t damage_offset;  /* Where a frame before the last is damaged, else 0. */
	struct buffer segment; /* The caller frees it. Empty if there are no frames. */
};

/*
 * Turns a log into a segment, up to the first frame that is incomplete or damaged.
 * COLUMN_PADDING bytes must follow the input.
 */
int log_replay(const uint8_t *bytes, size_t size, struct replay *out, struct error *err);
