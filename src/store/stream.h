/* Inside a store writer: what both kinds of stream share, and what each does its own way. */
#pragma once

#include "store/log.h"
#include "store/writer.h"

struct stream_ops {
	int (*write)(struct store_writer *writer, unsigned metric, const struct row *rows,
		     size_t count, struct error *err);
	/* Gives 1 if the segment should end here. */
	int (*cover)(struct store_writer *writer, struct span span, struct error *err);
	/* Leaves an empty dictionary. */
	int (*end_segment)(struct store_writer *writer, struct error *err);
	int (*finish)(struct store_writer *writer, struct error *err);
	void (*release)(struct store_writer *writer);
};

/* The first member of either kind's own structure. */
struct store_writer {
	struct sink sink;
	const struct stream_ops *ops;
	char *path;
	int store;
	struct segment_name name;
	struct schema schema;
	struct manifest manifest;
	bool manifest_changed;
	struct dictionary *dictionary;
	struct span covered; /* By the current segment. */
	int64_t reached_ns;
};

/* Allocates `size` zeroed bytes, and opens the store. */
int stream_open(const char *path, const struct schema *schema, const struct stream_ops *ops,
		size_t size, struct store_writer **out, struct error *err);
