/* Reads one segment. Every block is checked before use, and damage gives -EBADMSG. */
#pragma once

#include "base/file.h"
#include "base/intern.h"
#include "store/layout.h"
#include "store/manifest.h"
#include "store/table.h"

/* Most segments carry the same definitions, so each set is unpacked once. */
struct schema_cache {
	struct intern packed;
	VECTOR(struct schema *) schemas;
};

struct tree_root {
	unsigned metric;
	struct node node;
};

struct table_ref {
	unsigned id;
	struct block_ref block;
	struct table *table; /* Once it is unpacked and checked. */
};

struct segment {
	struct segment_name name;
	const char *path; /* For messages. */
	bool running;	  /* It was replayed from a log. */
	size_t disk_bytes;
	const char *host; /* Its own, but for a run in a container that of the recorder outside. */
	uint32_t machine; /* Stands for that host and its boot. */
	bool damaged;	  /* Set by the reader, which then passes it over. */

	struct mapping file;
	struct buffer replayed; /* Stands in for the file of a running segment. */
	const uint8_t *bytes;
	size_t size;

	const struct schema *schema;
	struct manifest manifest;
	struct span span; /* From its first cover to its last, on its own clock. */
	int64_t covered_ns;
	VECTOR(struct tree_root) roots;
	VECTOR(struct table_ref) table_refs;
	struct tables tables;
	struct block_ref strings_block;
	const char *strings; /* Checked with the first table of resources. */
};

/* Reads the directory of a segment whose `bytes` and `size` are set. */
int segment_load(struct segment *segment, struct schema_cache *cache, struct error *err);
void segment_drop(struct segment **pointer);
void schema_cache_free(struct schema_cache *cache);

int segment_block(const struct segment *segment, const struct block_ref *block, struct cursor *out,
		  struct error *err);
#define segment_damage(block, err) \
	error_set(err, -EBADMSG, "damaged at offset %llu", (unsigned long long)(block)->offset)

/* An absent table is empty. Ids and texts in a table are valid. */
int segment_table(struct segment *segment, unsigned id, const struct table **out,
		  struct error *err);
/* NULL if the metric has no rows. */
const struct node *segment_root(const struct segment *segment, unsigned metric);
/* The metric's index in this segment's schema, or -1 if the segment does not cover it. */
int segment_find_metric(const struct segment *segment, const char *name);

/* One of a resource's texts, or NULL if it is unknown. */
static inline const char *segment_text(const struct segment *segment, const struct table *resources,
				       size_t row, unsigned text)
{
	uint64_t offset = table_at(resources, RESOURCE_TEXT + text, row);

	return offset ? segment->strings + offset - 1 : NULL;
}

static inline const struct origin *segment_origin(const struct segment *segment)
{
	return &segment->manifest.origin;
}

static inline struct span cover_at(const struct table *covers, size_t row)
{
	return (struct span){(int64_t)table_at(covers, COVER_START, row),
			     (int64_t)table_at(covers, COVER_END, row)};
}

/* The first cover whose start or end (`column`) is at or after `time_ns`; else the row count. */
size_t covers_search(const struct table *covers, unsigned column, int64_t time_ns);
