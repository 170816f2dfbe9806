/*
 * What a format's decoder implements, and what it is given. Decoders only decode.
 *
 * The driver undoes gzip and zstd around a whole file, and spools pipes to a temporary file, so
 * that a decoder always sees a mapped file or a folder.
 */
#pragma once

#include "base/error.h"
#include "base/file.h"
#include "import/feed.h"

struct inflow;

enum {
	IMPORT_PROBE_BYTES = 1 << 16,
	IMPORT_KEY_SIZE = 64,
};

struct import {
	const char *path;    /* For messages; for a folder, also to open. */
	struct mapping file; /* Nothing may be read past its end. Empty for a folder. */
	/* The folders of one trace, sorted. The first is `path`. */
	const char *const *folders;
	size_t folder_count;
	struct feed feed;
	/* Set `machine` and `release` before the first event, and the rest as early as you can. */
	struct trace_facts facts;
	/* For the progress meter, in any unit. The total starts as the file's size. */
	uint64_t done;
	uint64_t total;
	struct import_outcome *outcome;
};

/*
 * Reports damage that ends the reading of a file, or of one CPU's part of it. What came before
 * is kept, so go on with whatever else can be read, and return 0 in the end. If no event at all
 * was sent, the driver refuses the trace with this message. `file` may be NULL for import->path.
 */
void import_damaged(struct import *import, const char *file, uint64_t offset, const char *format,
		    ...) PRINTF(4, 5);

/* Reports damage that reading goes on past. */
void import_skipped(struct import *import, uint64_t offset, const char *format, ...) PRINTF(3, 4);

struct importer {
	const char *name; /* As people call the format. */
	/* Whether a file that begins so is of this format. Sees IMPORT_PROBE_BYTES, or all. */
	bool (*probe)(const uint8_t *head, size_t size);
	/*
	 * Instead of probe(): whether this very folder is a trace. The driver searches the tree,
	 * and reads each such folder as a trace of its own.
	 */
	bool (*probe_folder)(const char *path);
	/* Optional: folders with the same key, unless it is empty, are parts of one trace. */
	void (*folder_key)(const char *path, char key[IMPORT_KEY_SIZE]);
	/*
	 * Sends all events to import->feed. A failure refuses the trace, and nothing is stored; its
	 * message gives the offset, and the driver puts the path before it. -ENODATA says that this
	 * is no kernel trace, which in a tree of several is passed over.
	 */
	int (*read)(struct import *import, struct error *err);
	/* Optional: reads a pipe or compressed input as it comes, so that it is not spooled. */
	int (*read_stream)(struct import *import, struct inflow *inflow, struct error *err);
};

/* The formats, in the order that they are probed. Ends with NULL. */
extern const struct importer *const importers[];

/*
 * For fuzzers and tests: runs `read` on the bytes, in this thread, through the tracker and into a
 * sink that keeps nothing.
 */
int import_dry_run(int (*read)(struct import *import, struct error *err), const char *path,
		   const void *bytes, size_t size, struct error *err);
