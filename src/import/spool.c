#include "import/spool.h"

#include <fcntl.h>

enum { PENDING_BYTES = 1 << 18 };

/* /tmp is often in memory. */
const char *spool_folder(void)
{
	const char *chosen = getenv("TMPDIR");

	return chosen && *chosen ? chosen : "/var/tmp";
}

void spool_init(struct spool *spool, uint64_t packed_size)
{
	*spool = (struct spool){.allowance = spool_allowance(packed_size)};
}

int spool_allow(struct spool *spool, size_t size)
{
	if (size > spool->allowance)
		return -EFBIG;
	spool->allowance -= size;
	return 0;
}

static int flush(struct spool *spool)
{
	if (!spool->has_file) {
		spool->fd = open(spool_folder(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
		if (spool->fd < 0)
			return -errno;
		spool->has_file = true;
	}
	TRY(file_write(spool->fd, spool->pending.bytes.items, spool->pending.bytes.count));
	spool->pending.bytes.count = 0;
	return 0;
}

int spool_put(struct spool *spool, const void *bytes, size_t size)
{
	buffer_put(&spool->pending, bytes, size);
	spool->size += size;
	if (spool->pending.failed)
		return -ENOMEM;
	return spool->pending.bytes.count < PENDING_BYTES ? 0 : flush(spool);
}

int spool_finish(struct spool *spool, int status, struct error *err)
{
	if (status == 0 && spool->has_file) {
		status = flush(spool) ?: file_map(spool->fd, &spool->mapping);
		buffer_free(&spool->pending);
	} else if (status == 0) {
		spool->mapping.bytes = spool->pending.bytes.items ?: (const uint8_t *)"";
		spool->mapping.size = spool->size;
	}

	if (status == -ENOMEM)
		return error_memory(err);
	if (status == -EFBIG)
		return error_set(err, status, "it unpacks to more than %d times its size",
				 SPOOL_MAX_RATIO);
	if (status < 0)
		return error_set(err, status, "unpack it in %s, which $TMPDIR can replace: %s",
				 spool_folder(), strerror(-status));
	return 0;
}

void spool_free(struct spool *spool)
{
	if (spool->has_file) {
		file_unmap(&spool->mapping);
		close(spool->fd);
	}
	buffer_free(&spool->pending);
}
