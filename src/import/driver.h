/* Reads a trace of any format into a sink. */
#pragma once

#include <signal.h>

#include "import/importer.h"
#include "track/tracker.h"

struct import_options {
	const char *host; /* Each overrides the trace, unless it is NULL. */
	const char *pool;
	/* Optional. Called often, in the caller's thread. `total` is 0 if it is unknown. */
	void (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;
	/* Optional. Once it is not 0, the import fails with -EINTR. */
	const volatile sig_atomic_t *cancelled;
};

struct import_outcome {
	const char *format;
	struct origin origin;
	struct trace_summary summary;
	/* A digest of all events and of the origin, whatever the file's name or compression. */
	uint8_t digest[16];
	unsigned damage_count;
	bool stopped;
	char damage[1024]; /* With its file and offset: the first that stopped reading, or the
			      first. */
};

/* Where one trace lies. */
struct trace_place {
	VECTOR(char *) paths;		 /* One file, or "-", or folders. */
	const struct importer *importer; /* NULL unless they are folders. */
	char key[IMPORT_KEY_SIZE];
};

struct trace_places {
	VECTOR(struct trace_place) list;
};

/* Adds the traces at `path`: a file, "-", or each trace in a tree of folders, sorted. */
int import_find(const char *path, struct trace_places *out, struct error *err);
void trace_places_free(struct trace_places *places);

/* Reads one of them. Gives -ENODATA for a valid trace of something other than the kernel. */
int import_trace(const struct trace_place *place, const struct import_options *options,
		 struct sink *sink, struct import_outcome *outcome, struct error *err);
