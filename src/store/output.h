/* Writes a segment's blocks, to a file or to memory. */
#pragma once

#include "base/bytes.h"
#include "store/format.h"

struct output {
	int fd; /* Borrowed. With -1, the whole segment stays in the buffer. */
	struct buffer buffer;
	uint64_t flushed;   /* The offset of the buffer's first byte. */
	size_t block_start; /* In the buffer. */
};

/* Makes a block of all that was put in the buffer since the last one. */
int output_end_block(struct output *output, size_t count, struct block_ref *out, struct error *err);
int output_flush(struct output *output, struct error *err);
