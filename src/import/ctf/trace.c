#include "import/ctf/trace.h"

#include <stdio.h>

#include "import/ctf/stream.h"

/* What a file's first packet says. Files of one stream have the same class, id and stem. */
struct file_key {
	struct ctf_file file;
	size_t index;
	size_t class; /* 0 if nothing ties the file to another. */
	uint64_t id;
	const char *stem;
	size_t stem_size;
	uint64_t begin;
	uint64_t sequence;
};

struct trace {
	struct ctf_reading reading;
	VECTOR(struct ctf_file) files;
	VECTOR(struct ctf_stream) streams;
};

static void trace_free(struct trace *trace)
{
	VECTOR_EACH(stream, &trace->streams)
		ctf_stream_close(stream);
	vector_free(&trace->streams);
	vector_free(&trace->files);
}

/* Before LTTng 2.8 a stream has no id, and only names such as channel_CPU_PART tie its files. */
static void set_stem(struct file_key *key)
{
	key->stem = basename(key->file.path);
	const char *number = strrchr(key->stem, '_');
	key->stem_size = number ? (size_t)(number - key->stem) : strlen(key->stem);
}

/* A file that cannot be read stands alone, and is reported when its turn comes. */
static void read_key(const struct ctf_program *program, struct file_key *key)
{
	uint64_t slots[CTF_SLOT_COUNT] = {0};
	struct mapping mapping;
	struct ctf_packet packet;
	struct error ignored;

	if (ctf_file_map(&key->file, &mapping, &ignored) < 0)
		return;
	if (ctf_packet_open(program, mapping.bytes, mapping.size, slots, &packet, &ignored) == 0 &&
	    ctf_packet_has(&packet, CTF_CLOCK) &&
	    (ctf_packet_has(&packet, CTF_STREAM_ID) || ctf_packet_has(&packet, CTF_CPU))) {
		key->class = 1 + (packet.class - program->streams.items);
		key->id = slots[ctf_packet_has(&packet, CTF_STREAM_ID) ? CTF_STREAM_ID : CTF_CPU];
		if (!ctf_packet_has(&packet, CTF_STREAM_ID))
			set_stem(key);
		key->begin = slots[CTF_CLOCK];
		key->sequence = slots[CTF_SEQUENCE];
	}
	ctf_file_unmap(&key->file, &mapping);
}

static int by_stream(const struct file_key *a, const struct file_key *b)
{
	if (a->class != b->class || a->id != b->id)
		return COMPARE(a->class, b->class) ?: COMPARE(a->id, b->id);
	return COMPARE(a->stem_size, b->stem_size) ?: memcmp(a->stem, b->stem, a->stem_size);
}

static int by_stream_and_time(const void *left, const void *right)
{
	const struct file_key *a = left;
	const struct file_key *b = right;
	int order = by_stream(a, b);

	if (order)
		return order;
	if (a->begin != b->begin || a->sequence != b->sequence)
		return COMPARE(a->begin, b->begin) ?: COMPARE(a->sequence, b->sequence);
	return COMPARE(a->index, b->index);
}

static int open_streams(struct trace *trace, const struct ctf_file *files, size_t count,
			struct error *err)
{
	CLEANUP(mem_free) struct file_key *keys = calloc(count + 1, sizeof(*keys));

	if (!keys || vector_extend(&trace->files, count) < 0)
		return error_memory(err);
	for (size_t i = 0; i < count; i++) {
		keys[i] = (struct file_key){.file = files[i], .index = i, .stem = ""};
		read_key(trace->reading.program, &keys[i]);
		trace->reading.import->total += files[i].size;
	}
	qsort(keys, count, sizeof(*keys), by_stream_and_time);

	for (size_t i = 0; i < count; i++) {
		trace->files.items[i] = keys[i].file;
		size_t streams = trace->streams.count;
		if (i && keys[i].class && by_stream(&keys[i], &keys[i - 1]) == 0) {
			trace->streams.items[streams - 1].file_count++;
			continue;
		}
		if (streams == CTF_MAX_STREAMS)
			return error_set(err, -EFBIG, "more streams than the limit of %d",
					 CTF_MAX_STREAMS);
		if (vector_extend(&trace->streams, streams + 1) < 0)
			return error_memory(err);
		ctf_stream_open(&trace->streams.items[streams], &trace->reading,
				&trace->files.items[i], 1);
	}
	return 0;
}

/* A stream's first record is announced by a mark. */
static int64_t first_time_ns(struct ctf_stream *stream)
{
	struct event events[16];

	for (int count;
	     (count = stream->source.fill(&stream->source, events, COUNT_OF(events), NULL));)
		for (int i = 0; i < count; i++)
			if (events[i].type == EVENT_MARK)
				return events[i].time_ns;
	return INT64_MAX;
}

static void find_start(struct trace *trace)
{
	int64_t start_ns = INT64_MAX;

	VECTOR_EACH(stream, &trace->streams) {
		int64_t first_ns = first_time_ns(stream);
		start_ns = MIN(start_ns, first_ns);
		ctf_stream_close(stream);
		ctf_stream_open(stream, &trace->reading, stream->files, stream->file_count);
	}
	trace->reading.start_ns = start_ns;
	trace->reading.looking_ahead = false;
}

static void set_facts(const struct ctf_program *program, struct trace_facts *facts)
{
	const struct ctf_metadata *metadata = program->metadata;

	snprintf(facts->host, sizeof(facts->host), "%s", metadata->host ?: "");
	snprintf(facts->machine, sizeof(facts->machine), "%s", metadata->machine ?: "");
	snprintf(facts->release, sizeof(facts->release), "%s", metadata->release ?: "");
	facts->enabled = program->types;
	VECTOR_EACH(class, &program->streams) {
		if (!class->clock)
			continue;
		/* A clock without an offset counts from boot, whatever it claims. */
		facts->has_wall_clock = class->clock->from_epoch && class->time.base_ns > 0;
		/* LTTng names its clock by the boot's id; perf makes a name up. */
		if (class->clock->uuid && !ctf_from_perf(metadata))
			snprintf(facts->boot, sizeof(facts->boot), "%s", class->clock->uuid);
	}
}

int ctf_trace_read(struct import *import, const struct ctf_program *program,
		   const struct ctf_file *files, size_t file_count, struct error *err)
{
	CLEANUP(trace_free)
	struct trace trace = {.reading = {.program = program,
					  .import = import,
					  .start_ns = INT64_MAX,
					  .looking_ahead = true}};
	CLEANUP(vector_free) VECTOR(struct merge_source *) sources = {0};

	set_facts(program, &import->facts);
	TRY(open_streams(&trace, files, file_count, err));
	find_start(&trace);
	VECTOR_EACH(stream, &trace.streams)
		if (vector_push(&sources, &stream->source) < 0)
			return error_memory(err);
	return merge_by_time(sources.items, sources.count, &import->feed, err);
}
