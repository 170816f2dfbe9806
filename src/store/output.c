#include "store/output.h"

#include <fcntl.h>

#include "base/file.h"
#include "store/checksum.h"

/* Small enough to stay in the cache until it is written. */
enum { FLUSH_BYTES = 128 << 10, WRITEBACK_BYTES = 2 << 20 };

int output_end_block(struct output *output, size_t count, struct block_ref *out, struct error *err)
{
	size_t size = output->buffer.bytes.count - output->block_start;

	if (output->buffer.failed)
		return error_memory(err);
	if (size > UINT32_MAX)
		return error_set(err, -E2BIG, "a block would take more than 4 GiB");
	*out = (struct block_ref){
		.offset = output->flushed + output->block_start,
		.size = size,
		.count = count,
		.checksum = checksum_of(output->buffer.bytes.items + output->block_start, size),
	};
	output->block_start += size;
	return output->block_start >= FLUSH_BYTES ? output_flush(output, err) : 0;
}

int output_flush(struct output *output, struct error *err)
{
	uint64_t before = output->flushed;

	if (output->buffer.failed)
		return error_memory(err);
	if (output->fd < 0)
		return 0;
	if (file_write(output->fd, output->buffer.bytes.items, output->buffer.bytes.count) < 0)
		return error_system(err, "cannot write a segment");
	output->flushed += output->buffer.bytes.count;
	output->buffer.bytes.count = output->block_start = 0;

	/* Lets the disk work meanwhile, so that the final sync has little left to wait for. */
	if (before / WRITEBACK_BYTES != output->flushed / WRITEBACK_BYTES)
		sync_file_range(output->fd, 0, (off_t)output->flushed, SYNC_FILE_RANGE_WRITE);
	return 0;
}
