#include <fcntl.h>
#include <stdio.h>

#include "store/catalog.h"
#include "store/seal.h"

/*
 * glibc hands freed memory back to the kernel once it exceeds twice the largest block freed so far.
 * Faulting it in again takes a third of a query's time, and one large block raises that limit.
 */
static void keep_memory_between_queries(void)
{
	void *volatile block = malloc(4 << 20);

	free(block);
}

int store_reader_new(struct store_reader **out, struct error *err)
{
	struct store_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return error_memory(err);
	keep_memory_between_queries();
	schema_init(&reader->schema);
	reader->source = (struct source){.ops = &store_source_ops, .schema = &reader->schema};
	*out = reader;
	return 0;
}

struct source *store_reader_source(struct store_reader *reader)
{
	return &reader->source;
}

void store_reader_drop(struct store_reader **pointer)
{
	struct store_reader *reader = TAKE(*pointer);

	if (!reader)
		return;
	VECTOR_EACH(segment, &reader->by_name)
		segment_drop(segment);
	vector_free(&reader->by_name);
	vector_free(&reader->segments);
	schema_cache_free(&reader->schemas);
	intern_free(&reader->names);
	intern_free(&reader->machines);
	intern_free(&reader->source.warnings);
	walk_space_free(&reader->space);
	arena_free(&reader->arena);
	free(reader);
}

static int warn(struct store_reader *reader, const char *path, const char *consequence,
		struct error *err)
{
	const char *text = arena_printf(&reader->arena, "%s: %s; %s", path, err->text, consequence);

	if (!text || intern_add(&reader->source.warnings, text, strlen(text)) < 0)
		return error_memory(err);
	return 0;
}

int catalog_set_aside(struct store_reader *reader, struct segment *segment, int rc,
		      struct error *err)
{
	if (rc != -EBADMSG)
		return rc;
	segment->damaged = true;
	TRY(warn(reader, segment->path, "its time is a gap", err));
	return -EAGAIN;
}

/* One store, while it is being added. */
struct visit {
	struct store_reader *reader;
	const char *path;
	int store;
	const struct stream_id *only;
};

static int map_segment(const struct visit *visit, const char *path, struct segment *segment,
		       struct error *err)
{
	CLEANUP(fd_close) int fd = openat(visit->store, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0 || file_map(fd, &segment->file) < 0)
		return error_system(err, "cannot read it");
	segment->bytes = segment->file.bytes;
	segment->disk_bytes = segment->size = segment->file.size;
	return 0;
}

static int replay_segment(const struct visit *visit, const char *path, struct segment *segment,
			  struct error *err)
{
	struct replay replay;

	TRY(log_replay_file(visit->store, path, &replay, err));
	segment->running = true;
	segment->replayed = replay.segment;
	segment->bytes = replay.segment.bytes.items;
	segment->size = replay.segment.bytes.count;
	segment->disk_bytes = replay.log_bytes;
	if (replay.damage_offset) {
		error_format(err, false, 0, "damaged at offset %zu", replay.damage_offset);
		TRY(warn(visit->reader, segment->path, "the time after that is a gap", err));
	}
	return replay.frames ? 0 : -ENOENT;
}

static int load(const struct visit *visit, const char *path, bool log, struct segment *segment,
		struct error *err)
{
	struct store_reader *reader = visit->reader;

	TRY(log ? replay_segment(visit, path, segment, err)
		: map_segment(visit, path, segment, err));
	TRY(segment_load(segment, &reader->schemas, err));
	if (segment->schema == reader->last_merged)
		return 0;
	TRY(schema_merge(&reader->schema, segment->schema, reader->disputed, err));
	reader->last_merged = segment->schema;
	return 0;
}

static int add_file(const struct visit *visit, const char *path, const struct segment_name *name,
		    bool log, struct error *err)
{
	struct store_reader *reader = visit->reader;

	if (visit->only && memcmp(visit->only, &name->stream, sizeof(name->stream)) != 0)
		return 0;
	CLEANUP(segment_drop) struct segment *segment = calloc(1, sizeof(*segment));
	if (!segment || !(segment->path = arena_printf(&reader->arena, "%s/%s", visit->path, path)))
		return error_memory(err);
	segment->name = *name;

	int rc = load(visit, path, log, segment, err);
	/* A log that has gone was sealed meanwhile, and the segments are listed next. */
	if (rc == -ENOENT)
		return 0;
	if (rc == -EBADMSG || rc == -EACCES)
		return warn(reader, segment->path, "its time is a gap", err);
	if (rc < 0) {
		err->usage = false;
		return error_wrap(err, rc, "%s", segment->path);
	}

	int64_t index = intern_add(&reader->names, name, sizeof(*name));
	if (index < 0 || vector_extend(&reader->by_name, index + 1) < 0)
		return error_memory(err);
	/* Of two copies, one may be a log that was read before its last ticks. */
	struct segment **known = &reader->by_name.items[index];
	if (!*known || (*known)->covered_ns < segment->covered_ns) {
		segment_drop(known);
		*known = TAKE(segment);
	}
	return 0;
}

static int list(const struct visit *visit, const char *folder, struct listing *out,
		struct error *err)
{
	int rc = layout_list(visit->store, folder, out, err);

	return rc < 0 ? error_wrap(err, rc, "store %s", visit->path) : 0;
}

/* `stream` is that of a batch's folder, whose files do not repeat it. */
static int add_folder(const struct visit *visit, const char *folder, struct stream_id stream,
		      bool logs, struct error *err)
{
	CLEANUP(listing_free) struct listing listing = {0};

	TRY(list(visit, folder, &listing, err));
	VECTOR_EACH(text, &listing.names) {
		struct segment_name name = {.stream = stream};
		if (!layout_parse_name(*text, logs ? ".log" : ".seg", &name))
			continue;
		const char *path = arena_printf(&listing.arena, "%s/%s", folder, *text);
		TRY(path ? add_file(visit, path, &name, logs, err) : error_memory(err));
	}
	return 0;
}

static int add_store(const struct visit *visit, struct error *err)
{
	CLEANUP(listing_free) struct listing batches = {0};
	struct stream_id stream = {0};

	TRY(add_folder(visit, FOLDER_LIVE, stream, true, err));
	TRY(add_folder(visit, FOLDER_SEGMENTS, stream, false, err));
	TRY(list(visit, FOLDER_BATCHES, &batches, err));
	VECTOR_EACH(text, &batches.names)
		if (layout_parse_stream(*text, &stream))
			TRY(add_folder(visit, layout_stream_path(FOLDER_BATCHES, &stream).text,
				       stream, false, err));
	return 0;
}

static int compare_segments(const void *left, const void *right)
{
	const struct segment *a = *(struct segment *const *)left,
			     *b = *(struct segment *const *)right;

	return strcmp(a->host, b->host)
		       ?: memcmp(&a->name.stream, &b->name.stream, sizeof(a->name.stream))
		       ?: COMPARE(a->name.sequence, b->name.sequence);
}

/*
 * A container has a host name of its own, but its host's boot id and clocks. Recorders are not
 * matched so, since copies of one virtual machine can share a boot id too.
 */
static int find_hosts(struct store_reader *reader)
{
	static const struct origin ambiguous;
	CLEANUP(intern_free) struct intern boots = {0};
	CLEANUP(vector_free) VECTOR(const struct origin *) recorders = {0};

	for (int runs = false; runs <= true; runs++) {
		VECTOR_EACH(segment, &reader->by_name) {
			const struct origin *origin = segment_origin(*segment);
			if ((origin->role == ROLE_RUN) != runs)
				continue;
			int64_t boot = intern_add(&boots, origin->boot, strlen(origin->boot));
			TRY(boot < 0 ? -ENOMEM : vector_extend(&recorders, boot + 1));
			const struct origin **outside = &recorders.items[boot];
			if (origin->role == ROLE_RECORDER && *origin->boot)
				*outside = !*outside || strcmp((*outside)->host, origin->host) == 0
						   ? origin
						   : &ambiguous;
			bool contained = runs && *outside && *outside != &ambiguous &&
					 llabs((*outside)->wall_offset_ns -
					       origin->wall_offset_ns) < NS_PER_MS;
			(*segment)->host = contained ? (*outside)->host : origin->host;
		}
	}
	return 0;
}

/* Without a boot id, only its stream says which pids belong together. */
static int64_t machine_number(struct store_reader *reader, const struct segment *segment)
{
	const struct origin *origin = segment_origin(segment);
	char key[sizeof(origin->host) + sizeof(origin->boot)];

	if (!*origin->boot || origin->role == ROLE_TRACE)
		return intern_add(&reader->machines, &segment->name.stream,
				  sizeof(segment->name.stream));
	return intern_add(&reader->machines, key,
			  snprintf(key, sizeof(key), "%s/%s", segment->host, origin->boot));
}

static int arrange_segments(struct store_reader *reader)
{
	reader->segments.count = 0;
	TRY(find_hosts(reader));
	VECTOR_EACH(segment, &reader->by_name)
		TRY(vector_push(&reader->segments, *segment));
	vector_sort(&reader->segments, compare_segments);
	VECTOR_EACH(segment, &reader->segments) {
		int64_t machine = machine_number(reader, *segment);
		if (machine < 0)
			return -ENOMEM;
		(*segment)->machine = machine;
	}
	return 0;
}

int store_reader_add(struct store_reader *reader, const char *path, const struct stream_id *only,
		     struct error *err)
{
	CLEANUP(fd_close) int store = layout_open(path, err);
	TRY(store);
	int rc = add_store(&(struct visit){reader, path, store, only}, err);
	return arrange_segments(reader) < 0 ? error_memory(err) : rc;
}

static int compare_streams(const void *left, const void *right)
{
	const struct stream_summary *a = left, *b = right;

	return COMPARE(a->span.start_ns, b->span.start_ns) ?: memcmp(&a->id, &b->id, sizeof(a->id));
}

int store_reader_streams(struct store_reader *reader, stream_summary_vector *out, struct error *err)
{
	for (size_t i = 0; i < reader->segments.count; i++) {
		const struct segment *segment = reader->segments.items[i];
		if ((!i || !same_stream(segment, reader->segments.items[i - 1])) &&
		    vector_push(out, (struct stream_summary){.id = segment->name.stream}) < 0)
			return error_memory(err);

		struct stream_summary *stream = &out->items[out->count - 1];
		stream->origin = segment_origin(segment);
		stream->span = span_hull(stream->span, segment_wall_span(segment));
		stream->covered_ns = time_shift(stream->covered_ns, segment->covered_ns);
		stream->segments++;
		stream->bytes += segment->disk_bytes;
		stream->unsealed |= segment->running;
		for (unsigned metric = 0; metric < segment->schema->metric_count; metric++)
			if (segment->manifest.declared[metric])
				stream->metrics[schema_find_metric(
					&reader->schema, segment->schema->metrics[metric].name)] =
					true;
	}
	vector_sort(out, compare_streams);
	return 0;
}
