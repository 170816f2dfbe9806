/* Finds the ring buffers in a trace.dat, and what is needed to read them. */
#pragma once

#include <zstd.h>

#include "import/tracefs/preamble.h"

enum {
	CONTAINER_MAX_RINGS = 16384,
	CONTAINER_MAX_PAGE_BYTES = 16 << 20,
	/* Unpacked: one section or chunk, and the chunks that all rings hold at a time. */
	CONTAINER_MAX_BLOCK_BYTES = 32 << 20,
	CONTAINER_MAX_HELD_BYTES = 512 << 20,
};

/* One CPU's part of one tracing instance. It is not empty, and may lie past the file's end. */
struct ring_extent {
	uint64_t offset;
	uint64_t size;
	unsigned cpu;
	unsigned page_size;
	bool compressed;
	char clock[16];
};

struct container {
	struct import *import;
	struct preamble preamble;
	VECTOR(struct ring_extent) rings;
	unsigned instance_count; /* Those that have data. */
	/* Nanoseconds are (ticks * multiplier >> shift) + offset_ns. */
	uint32_t multiplier; /* 0 if the trace gives none, and ticks are nanoseconds. */
	uint32_t shift;
	uint64_t offset_ns;
	uint64_t allowance; /* The bytes that may still be unpacked. */
	size_t held;
	ZSTD_DCtx *zstd; /* NULL if blocks are compressed with zlib, or not at all. */
};

/* Also fills in the import's facts, and sends the names of threads. */
int container_open(struct container *container, struct import *import, struct error *err);
void container_close(struct container *container);

/*
 * Takes a compressed block from `in`, and unpacks it over the content of `out`. Gives -EBADMSG if
 * it is damaged, and -EFBIG past the limits.
 */
int container_unpack(struct container *container, struct cursor *in, struct buffer *out);

/* Gives a failure to read `what` a message, and passes on any other code. */
int container_check(const struct container *container, int code, const char *what, uint64_t offset,
		    struct error *err);

/* From `offset` to the file's end. It has failed if the file ends before. */
static inline struct cursor container_from(const struct container *container, uint64_t offset)
{
	struct cursor in = cursor_over(container->import->file.bytes, container->import->file.size);

	cursor_take(&in, offset);
	return in;
}
