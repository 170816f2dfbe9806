#include "import/perfetto/perfetto.h"

#include "import/perfetto/bundles.h"
#include "import/perfetto/trees.h"

enum {
	PROBED_PACKETS = 4,
	PACKET_KEY = TRACE_PACKET << 3 | WIRE_BYTES,
};

/* There is no magic number, but little else is a series of well-formed packets. */
static bool perfetto_probe(const uint8_t *head, size_t size)
{
	struct cursor in = cursor_over(head, size);
	struct proto_field packet, field;
	unsigned count = 0;

	for (; count < PROBED_PACKETS && cursor_left(&in); count++) {
		if (*in.at != PACKET_KEY)
			return false;
		struct cursor start = in;
		if (!proto_next(&in, &packet)) {
			/* A first packet that is cut off must be very long, or compressed. */
			cursor_varint(&start);
			cursor_varint(&start);
			uint64_t key = cursor_varint(&start);
			return count || size == IMPORT_PROBE_BYTES ||
			       key == (PACKET_DEFLATED << 3 | WIRE_BYTES) ||
			       key == (PACKET_ZSTD << 3 | WIRE_BYTES);
		}
		while (proto_next(&packet.bytes, &field))
			continue;
		if (packet.bytes.failed)
			return count >= 2;
	}
	return count;
}

struct reader {
	struct index index;
	struct ftrace_kinds kinds;
	VECTOR(struct bundle_reader) cpus;
	VECTOR(struct merge_source *) sources;
};

static void reader_free(struct reader *reader)
{
	VECTOR_EACH(cpu, &reader->cpus)
		bundle_reader_free(cpu);
	vector_free(&reader->cpus);
	vector_free(&reader->sources);
	index_free(&reader->index);
}

static int perfetto_read(struct import *import, struct error *err)
{
	CLEANUP(reader_free) struct reader reader = {.index.import = import};
	const struct index *index = &reader.index;

	TRY(index_build(&reader.index, err));
	size_t count = index->bundles.count;
	if (!count && index->cut_short)
		return 0;
	if (!count)
		return error_set(
			err, -ENODATA,
			"it has no kernel events; record with the data source linux.ftrace "
			"and the event sched/sched_switch");
	if (index->spool.size)
		import->total = index->spool.size;

	if (vector_extend(&reader.cpus, count) < 0 || vector_extend(&reader.sources, count + 1) < 0)
		return error_memory(err);
	ftrace_kinds_init(&reader.kinds);
	for (size_t i = 0; i < count; i++) {
		bundle_reader_init(&reader.cpus.items[i], index, &reader.kinds,
				   &index->bundles.items[i]);
		reader.sources.items[i] = &reader.cpus.items[i].source;
	}
	struct tree_reader trees = tree_reader_new(index);
	reader.sources.items[count] = &trees.source;

	TRY(trees_send_first(index, err));
	return merge_by_time(reader.sources.items, reader.sources.count, &import->feed, err);
}

const struct importer perfetto_importer = {
	.name = "Perfetto",
	.probe = perfetto_probe,
	.read = perfetto_read,
};
