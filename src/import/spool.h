/*
 * Holds unpacked data that has to be read out of order. All but a small amount goes to a file
 * without a name, in $TMPDIR or /var/tmp.
 */
#pragma once

#include "base/error.h"
#include "base/file.h"

enum {
	/* Data may unpack to this many times its size, and this many bytes more. */
	SPOOL_MAX_RATIO = 1000,
	SPOOL_GRACE_BYTES = 64 << 20,
};

/* A zeroed one can be freed. */
struct spool {
	uint64_t size;
	struct mapping mapping; /* Once it is finished. */
	uint64_t allowance;
	struct buffer pending;
	bool has_file;
	int fd;
};

static inline uint64_t spool_allowance(uint64_t packed_size)
{
	return packed_size * SPOOL_MAX_RATIO + SPOOL_GRACE_BYTES;
}

const char *spool_folder(void);
void spool_init(struct spool *spool, uint64_t packed_size);
/* Counts bytes that were unpacked, whether or not they are kept. Gives -EFBIG past the limit. */
int spool_allow(struct spool *spool, size_t size);
int spool_put(struct spool *spool, const void *bytes, size_t size);
/* Maps the content. If `status` is a failure of one of those two, gives it with a message. */
int spool_finish(struct spool *spool, int status, struct error *err);
void spool_free(struct spool *spool);
