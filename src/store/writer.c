#include "store/seal.h"
#include "store/stream.h"

static struct store_writer *writer_of(struct sink *sink)
{
	return (struct store_writer *)sink;
}

static int in_store(const struct store_writer *writer, int rc, struct error *err)
{
	return rc < 0 ? error_wrap(err, rc, "store %s", writer->path) : rc;
}

static int next_segment(struct store_writer *writer, struct error *err)
{
	TRY(sink_flush(&writer->sink, err));
	TRY(in_store(writer, writer->ops->end_segment(writer, err), err));
	writer->name.sequence++;
	writer->covered = (struct span){0};
	writer->manifest_changed = true;
	sink_new_epoch(&writer->sink);
	return 0;
}

static int describe(struct sink *sink, const struct origin *origin, struct error *err)
{
	struct store_writer *writer = writer_of(sink);

	if (origin->role >= ROLE_COUNT || origin->ancestor_count > ORIGIN_MAX_ANCESTORS ||
	    origin->resolution_ns < 0 || origin->resolution_ns >= TIME_LIMIT_NS ||
	    time_shift(origin->wall_offset_ns, 0) != origin->wall_offset_ns)
		return error_set(err, -ERANGE, "the stream's clock or origin is out of range");
	/* A segment has one origin, so the ticks so far keep theirs. */
	if (writer->manifest.origin.resolution_ns && !span_empty(writer->covered))
		TRY(next_segment(writer, err));
	writer->manifest.origin = *origin;
	writer->manifest_changed = true;
	return 0;
}

static int check_metric(const struct store_writer *writer, unsigned metric, struct error *err)
{
	if (metric < writer->schema.metric_count)
		return 0;
	return error_set(err, -EINVAL, "metric %u is not defined", metric);
}

static int declare(struct sink *sink, unsigned metric, struct error *err)
{
	struct store_writer *writer = writer_of(sink);

	TRY(check_metric(writer, metric, err));
	writer->manifest_changed |= !writer->manifest.declared[metric];
	writer->manifest.declared[metric] = true;
	return 0;
}

static int note(struct sink *sink, unsigned metric, const char *text, struct error *err)
{
	struct store_writer *writer = writer_of(sink);

	if (metric != SINK_ANY_METRIC && metric != SINK_PROCESSES)
		TRY(check_metric(writer, metric, err));
	int added = manifest_add_note(&writer->manifest, metric, text);
	writer->manifest_changed |= added;
	return added < 0 ? error_memory(err) : 0;
}

static int identify(struct sink *sink, unsigned metric, struct tuple *tuple, struct error *err)
{
	struct store_writer *writer = writer_of(sink);

	TRY(check_metric(writer, metric, err));
	return dictionary_identify(writer->dictionary, &writer->schema, sink->epoch, metric, tuple,
				   err);
}

static int write_rows(struct sink *sink, unsigned metric, const struct row *rows, size_t count,
		      struct error *err)
{
	struct store_writer *writer = writer_of(sink);

	return in_store(writer, writer->ops->write(writer, metric, rows, count, err), err);
}

static int cover(struct sink *sink, struct span span, struct error *err)
{
	struct store_writer *writer = writer_of(sink);

	if (span_empty(span))
		return 0;
	if (span.start_ns < writer->reached_ns || span.end_ns > TIME_LIMIT_NS)
		return error_set(err, -ERANGE,
				 "time runs backwards, or is more than 146 years from zero");
	writer->reached_ns = span.end_ns;
	writer->covered = span_hull(writer->covered, span);

	int ended = writer->ops->cover(writer, span, err);
	TRY(sink->status < 0 ? sink->status : in_store(writer, ended, err));
	return ended || dictionary_full(writer->dictionary) ? next_segment(writer, err) : 0;
}

int stream_open(const char *path, const struct schema *schema, const struct stream_ops *ops,
		size_t size, struct store_writer **out, struct error *err)
{
	static const struct sink_ops sink_ops = {
		.describe = describe,
		.declare = declare,
		.note = note,
		.identify = identify,
		.write = write_rows,
		.cover = cover,
	};

	CLEANUP(store_writer_drop) struct store_writer *writer = calloc(1, size);
	if (!writer)
		return error_memory(err);
	sink_init(&writer->sink, &sink_ops);
	writer->manifest_changed = true;
	writer->reached_ns = -TIME_LIMIT_NS;
	if (schema)
		writer->schema = *schema;
	else
		schema_init(&writer->schema);

	TRY(writer->store = layout_create(path, err));
	writer->path = strdup(path);
	if (!writer->path)
		return error_memory(err);
	TRY(layout_new_stream(&writer->name.stream, err));
	seal_abandoned(writer->store, path);
	writer->ops = ops;
	*out = TAKE(writer);
	return 0;
}

struct sink *store_writer_sink(struct store_writer *writer)
{
	return &writer->sink;
}

const struct stream_id *store_writer_id(const struct store_writer *writer)
{
	return &writer->name.stream;
}

void store_writer_set_id(struct store_writer *writer, const struct stream_id *id)
{
	writer->name.stream = *id;
}

int store_writer_finish(struct store_writer *writer, struct error *err)
{
	TRY(next_segment(writer, err));
	return writer->ops->finish ? in_store(writer, writer->ops->finish(writer, err), err) : 0;
}

void store_writer_drop(struct store_writer **pointer)
{
	struct store_writer *writer = TAKE(*pointer);

	if (!writer)
		return;
	if (writer->ops)
		writer->ops->release(writer);
	sink_release(&writer->sink);
	manifest_free(&writer->manifest);
	fd_close(&writer->store);
	free(writer->path);
	free(writer);
}
