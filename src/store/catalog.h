/* Inside a store reader: its segments. */
#pragma once

#include "store/reader.h"
#include "store/walk.h"

struct store_reader {
	struct source source;
	struct schema schema;
	bool disputed[SCHEMA_MAX_METRICS];
	struct schema_cache schemas;
	const struct schema *last_merged;
	struct intern names;
	VECTOR(struct segment *) by_name;  /* Owns them. */
	VECTOR(struct segment *) segments; /* By host, stream and sequence. */
	struct intern machines;		   /* Numbers each host and boot. */
	struct walk_space space;
	struct arena arena;
};

extern const struct source_ops store_source_ops;

/* If `rc` reports damage, passes the segment over from now on and gives -EAGAIN; else `rc`. */
int catalog_set_aside(struct store_reader *reader, struct segment *segment, int rc,
		      struct error *err);

static inline bool same_stream(const struct segment *a, const struct segment *b)
{
	return memcmp(&a->name.stream, &b->name.stream, sizeof(a->name.stream)) == 0;
}

/* In wall time, where it has a wall clock. */
static inline struct span segment_wall_span(const struct segment *segment)
{
	return span_shift(segment->span, segment_origin(segment)->wall_offset_ns);
}
