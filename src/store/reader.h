/*
 * Reads any number of stores as one source. It sees each as it was when it was added, and takes no
 * lock. One thread uses a reader at a time.
 */
#pragma once

#include "model/scan.h"
#include "store/layout.h"

struct store_reader;

int store_reader_new(struct store_reader **out, struct error *err);
/*
 * Adds a store's streams, or `only` that one. Gives -ENOENT where there is no store. A stream that
 * the reader already has counts once. A damaged file is passed over, and named in the source's
 * warnings.
 */
int store_reader_add(struct store_reader *reader, const char *path, const struct stream_id *only,
		     struct error *err);
struct source *store_reader_source(struct store_reader *reader);
void store_reader_drop(struct store_reader **pointer);

struct stream_summary {
	struct stream_id id;
	const struct origin *origin; /* Its latest, which lives as long as the reader. */
	struct span span;	     /* In wall time, where it has a wall clock. */
	int64_t covered_ns;
	size_t segments;
	uint64_t bytes;
	bool unsealed;			  /* Its writer is running, or died. */
	bool metrics[SCHEMA_MAX_METRICS]; /* By their index in the source's schema. */
};

typedef VECTOR(struct stream_summary) stream_summary_vector;

/* Appends one summary for each stream, oldest first. */
int store_reader_streams(struct store_reader *reader, stream_summary_vector *out,
			 struct error *err);
