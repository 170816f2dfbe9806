/* A live stream appends a frame to its log for each tick, and seals the log now and then. */
#include "base/file.h"
#include "store/seal.h"
#include "store/stream.h"

/* Every query replays the running log, so it is kept short. */
#define LONGEST_LOG_NS (3600 * NS_PER_S)
enum { LARGEST_LOG_BYTES = 1 << 20 };
/* A log's first frame names every resource in use, which must not make up most of the store. */
enum { FIRST_FRAME_FACTOR = 8 };
/* A stream of new names takes far more memory than log. */
enum { DICTIONARY_GROWTH_BYTES = 6 << 20 };
#define SYNC_INTERVAL_NS (4 * NS_PER_S)

struct live {
	struct store_writer writer;
	struct log log;
	struct buffer frame;
	int fd; /* -1 until the log has a frame. */
	size_t room_bytes;
	size_t first_dictionary_bytes;
	int64_t synced_ns;
};

static int live_write(struct store_writer *writer, unsigned metric, const struct row *rows,
		      size_t count, struct error *err)
{
	struct live *live = (struct live *)writer;

	return log_add(&live->log, metric, rows, count) < 0 ? error_memory(err) : 0;
}

static int live_cover(struct store_writer *writer, struct span span, struct error *err)
{
	struct live *live = (struct live *)writer;
	struct store_path path = layout_segment_path(FOLDER_LIVE, &writer->name, '-', ".log");
	__auto_type bytes = &live->frame.bytes;

	TRY(sink_flush(&writer->sink, err));
	bytes->count = 0;
	if (log_pack_frame(&live->log, writer->manifest_changed ? &writer->manifest : NULL, span,
			   &live->frame) < 0)
		return error_memory(err);
	writer->manifest_changed = false;

	if (live->fd < 0) {
		TRY(live->fd = layout_create_locked(writer->store, path.text, false, err));
		live->room_bytes = LARGEST_LOG_BYTES + FIRST_FRAME_FACTOR * bytes->count;
		live->first_dictionary_bytes = dictionary_bytes(writer->dictionary);
		live->synced_ns = clock_read_ns(CLOCK_MONOTONIC);
	}
	if (file_write(live->fd, bytes->items, bytes->count) < 0)
		return error_system(err, "cannot write %s", path.text);
	if (clock_read_ns(CLOCK_MONOTONIC) - live->synced_ns >= SYNC_INTERVAL_NS) {
		if (fdatasync(live->fd) < 0)
			return error_system(err, "cannot sync %s", path.text);
		live->synced_ns = clock_read_ns(CLOCK_MONOTONIC);
	}
	live->room_bytes -= MIN(bytes->count, live->room_bytes);
	return !live->room_bytes || span_length(writer->covered) >= LONGEST_LOG_NS ||
	       dictionary_bytes(writer->dictionary) - live->first_dictionary_bytes >
		       DICTIONARY_GROWTH_BYTES;
}

static int live_end_segment(struct store_writer *writer, struct error *err)
{
	struct live *live = (struct live *)writer;
	CLEANUP(fd_close) int lock = live->fd;

	live->fd = -1;
	log_free(&live->log);
	return lock < 0 ? 0 : seal_log(writer->store, &writer->name, err);
}

static void live_release(struct store_writer *writer)
{
	struct live *live = (struct live *)writer;

	log_free(&live->log);
	buffer_free(&live->frame);
	fd_close(&live->fd);
}

int store_writer_open_live(const char *path, const struct schema *schema, struct store_writer **out,
			   struct error *err)
{
	static const struct stream_ops ops = {
		.write = live_write,
		.cover = live_cover,
		.end_segment = live_end_segment,
		.release = live_release,
	};

	TRY(stream_open(path, schema, &ops, sizeof(struct live), out, err));
	struct live *live = (struct live *)*out;
	live->fd = -1;
	live->log.schema = &live->writer.schema;
	live->writer.dictionary = &live->log.dictionary;
	return 0;
}
