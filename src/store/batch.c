/* A batch stream builds its segments in a temporary folder, and one rename publishes them all. */
#include <fcntl.h>

#include "base/file.h"
#include "store/stream.h"

struct batch {
	struct store_writer writer;
	struct builder builder;
	struct stream_id temporary;
	int folder; /* Holds the lock. */
};

static int open_segment(struct batch *batch, struct error *err)
{
	struct segment_name name = {batch->temporary, batch->writer.name.sequence};

	if (batch->builder.output.fd >= 0)
		return 0;
	struct store_path path = layout_segment_path(FOLDER_TEMPORARY, &name, '/', ".seg");
	TRY(batch->builder.output.fd =
		    layout_create_locked(batch->writer.store, path.text, false, err));
	return 0;
}

static int batch_write(struct store_writer *writer, unsigned metric, const struct row *rows,
		       size_t count, struct error *err)
{
	struct batch *batch = (struct batch *)writer;

	TRY(open_segment(batch, err));
	return builder_write(&batch->builder, metric, rows, count, err);
}

static int batch_cover(struct store_writer *writer, struct span span, struct error *err)
{
	struct batch *batch = (struct batch *)writer;

	TRY(open_segment(batch, err));
	return builder_cover(&batch->builder, span, !writer->manifest.origin.resolution_ns, err);
}

static int batch_end_segment(struct store_writer *writer, struct error *err)
{
	struct batch *batch = (struct batch *)writer;
	int fd = batch->builder.output.fd;

	if (fd >= 0) {
		TRY(builder_finish(&batch->builder, &writer->manifest, err));
		if (fdatasync(fd) < 0)
			return error_system(err, "cannot sync a segment");
		close(fd);
	}
	builder_free(&batch->builder);
	builder_init(&batch->builder, &writer->schema, -1);
	return 0;
}

static int batch_finish(struct store_writer *writer, struct error *err)
{
	struct batch *batch = (struct batch *)writer;

	int rc = layout_publish(writer->store, batch->folder,
				layout_stream_path(FOLDER_TEMPORARY, &batch->temporary).text,
				FOLDER_BATCHES,
				layout_stream_path(FOLDER_BATCHES, &writer->name.stream).text, err);
	return rc == -ENOTEMPTY || rc == -EEXIST ? 1 : rc;
}

static void batch_release(struct store_writer *writer)
{
	struct batch *batch = (struct batch *)writer;
	CLEANUP(arena_free) struct arena arena = {0};
	const char *path =
		arena_printf(&arena, "%s/%s", writer->path,
			     layout_stream_path(FOLDER_TEMPORARY, &batch->temporary).text);

	fd_close(&batch->builder.output.fd);
	builder_free(&batch->builder);
	if (path)
		file_remove_tree(path);
	fd_close(&batch->folder);
}

int store_writer_open_batch(const char *path, const struct schema *schema,
			    const struct stream_id *id, struct store_writer **out,
			    struct error *err)
{
	static const struct stream_ops ops = {
		.write = batch_write,
		.cover = batch_cover,
		.end_segment = batch_end_segment,
		.finish = batch_finish,
		.release = batch_release,
	};
	CLEANUP(store_writer_drop) struct store_writer *writer = NULL;

	TRY(stream_open(path, schema, &ops, sizeof(struct batch), &writer, err));
	struct batch *batch = (struct batch *)writer;
	builder_init(&batch->builder, &writer->schema, -1);
	writer->dictionary = &batch->builder.dictionary;
	batch->temporary = writer->name.stream;
	batch->folder = layout_create_locked(
		writer->store, layout_stream_path(FOLDER_TEMPORARY, &batch->temporary).text, true,
		err);
	if (batch->folder < 0)
		return error_wrap(err, batch->folder, "store %s", path);
	if (id)
		store_writer_set_id(writer, id);
	*out = TAKE(writer);
	return 0;
}

bool store_has_batch(const char *path, const struct stream_id *id)
{
	struct error ignored;
	CLEANUP(fd_close) int store = layout_open(path, &ignored);

	return store >= 0 &&
	       faccessat(store, layout_stream_path(FOLDER_BATCHES, id).text, F_OK, 0) == 0;
}
