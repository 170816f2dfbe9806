#define ZLIB_CONST
#include "import/perfetto/index.h"

#include <inttypes.h>
#include <zlib.h>
#include <zstd.h>

#include "import/perfetto/fields.h"

enum { UNPACK_STEP_BYTES = 1 << 17 };

/* A packet's place is its offset in the file, or the file's size plus its offset in the spool. */
static int list_add(struct index *index, struct packet_list *list, struct cursor packet,
		    const uint64_t *packed_at, bool after_drop)
{
	struct mapping file = index->import->file;
	uint64_t place;

	if (++index->packet_count > INDEX_MAX_PACKETS)
		return -E2BIG;
	if (packed_at) {
		TRY(spool_put(&index->spool, packed_at, sizeof(*packed_at)));
		place = file.size + index->spool.size;
		TRY(spool_put(&index->spool, packet.at, cursor_left(&packet)));
	} else {
		place = packet.at - file.bytes;
	}
	buffer_put_varint(&list->entries, zigzag(place - list->last_place));
	buffer_put_varint(&list->entries, cursor_left(&packet) << 1 | after_drop);
	list->last_place = place;
	return list->entries.failed ? -ENOMEM : 0;
}

struct packet_reader packet_list_read(const struct packet_list *list)
{
	const uint8_t *entries = list->entries.bytes.items;

	return (struct packet_reader){
		.entries = cursor_over(entries ?: (const uint8_t *)"", list->entries.bytes.count)};
}

bool packet_next(const struct index *index, struct packet_reader *reader, struct packet *out)
{
	struct mapping file = index->import->file;

	if (!cursor_left(&reader->entries))
		return false;
	reader->place += unzigzag(cursor_varint(&reader->entries));
	uint64_t size_and_drop = cursor_varint(&reader->entries);
	const uint8_t *start;

	if (reader->place <= file.size) {
		start = file.bytes + reader->place;
		out->offset = reader->place;
	} else {
		start = index->spool.mapping.bytes + (reader->place - file.size);
		memcpy(&out->offset, start - sizeof(out->offset), sizeof(out->offset));
	}
	out->bytes = cursor_over(start, size_and_drop >> 1);
	out->after_drop = size_and_drop & 1;
	return true;
}

static int add_bundle(struct index *index, struct cursor bundle, uint32_t writer,
		      const uint64_t *packed_at)
{
	uint64_t cpu = proto_find(bundle, BUNDLE_CPU).value;

	if (cpu >= EVENT_MAX_CPUS)
		return -EBADMSG;
	int64_t number = map_number(&index->list_by_writer_and_cpu, (uint64_t)writer << 32 | cpu);
	if (number >= INDEX_MAX_LISTS)
		return -E2BIG;
	if (number < 0 || vector_extend(&index->bundles, number + 1) < 0)
		return -ENOMEM;

	struct packet_list *list = &index->bundles.items[number];
	uint64_t drops = map_get(&index->drops_by_writer, writer) ?: 1;
	bool after_drop = drops != list->drops_seen;
	list->cpu = cpu;
	list->drops_seen = drops;
	TRY(map_put(&index->drops_by_writer, writer, drops));
	return list_add(index, list, bundle, packed_at, after_drop);
}

static void read_clocks(struct index *index, struct cursor snapshot)
{
	int64_t times_ns[CLOCK_ID_BOOTTIME + 1] = {0};

	for (struct proto_field field; proto_next(&snapshot, &field);) {
		uint64_t id = proto_find(field.bytes, SNAPSHOT_CLOCK_ID).value;
		uint64_t time_ns = proto_find(field.bytes, SNAPSHOT_CLOCK_TIME).value;
		if (field.number == SNAPSHOT_CLOCK && id < COUNT_OF(times_ns) &&
		    time_ns <= TIME_LIMIT_NS)
			times_ns[id] = time_ns;
	}
	if (index->has_clocks || !times_ns[CLOCK_ID_REALTIME] || !times_ns[CLOCK_ID_BOOTTIME])
		return;
	index->has_clocks = true;
	index->boot_to_wall_ns = times_ns[CLOCK_ID_REALTIME] - times_ns[CLOCK_ID_BOOTTIME];
	index->raw_to_wall_ns = times_ns[CLOCK_ID_REALTIME] - times_ns[CLOCK_ID_MONOTONIC_RAW];
}

static void read_system(struct trace_facts *facts, struct cursor info)
{
	struct cursor names = proto_find(info, SYSTEM_UTSNAME).bytes;

	if (!cursor_left(&names))
		return;
	copy_text(facts->release, sizeof(facts->release), proto_find(names, UTSNAME_RELEASE).bytes);
	copy_text(facts->machine, sizeof(facts->machine), proto_find(names, UTSNAME_MACHINE).bytes);
}

static int unpack_deflate(struct cursor packed, struct buffer *out)
{
	z_stream stream = {.next_in = packed.at, .avail_in = MIN(cursor_left(&packed), UINT_MAX)};
	int status = inflateInit2(&stream, MAX_WBITS + 32); /* With a zlib or a gzip header. */

	while (status == Z_OK && out->bytes.count <= INDEX_MAX_UNPACKED_BYTES &&
	       (stream.next_out = buffer_room(out, UNPACK_STEP_BYTES))) {
		stream.avail_out = UNPACK_STEP_BYTES;
		status = inflate(&stream, Z_NO_FLUSH);
		out->bytes.count += UNPACK_STEP_BYTES - stream.avail_out;
	}
	inflateEnd(&stream);
	return status == Z_STREAM_END ? 0 : -EBADMSG;
}

static int unpack_zstd(struct cursor packed, struct buffer *out)
{
	ZSTD_DCtx *stream = ZSTD_createDCtx();
	ZSTD_inBuffer from = {.src = packed.at, .size = cursor_left(&packed)};
	ZSTD_outBuffer to = {.size = UNPACK_STEP_BYTES};
	size_t status = 1;

	while (stream && out->bytes.count <= INDEX_MAX_UNPACKED_BYTES &&
	       (to.dst = buffer_room(out, to.size))) {
		to.pos = 0;
		status = ZSTD_decompressStream(stream, &to, &from);
		out->bytes.count += to.pos;
		if (ZSTD_isError(status) ||
		    (from.pos == from.size && (!status || to.pos < to.size)))
			break;
	}
	ZSTD_freeDCtx(stream);
	return status == 0 && from.pos == from.size ? 0 : -EBADMSG;
}

static int read_packet(struct index *index, struct cursor packet, const uint64_t *packed_at);

static int read_compressed(struct index *index, const struct proto_field *packed)
{
	uint64_t offset = packed->bytes.at - index->import->file.bytes;
	struct buffer *unpacked = &index->unpacked;

	unpacked->bytes.count = 0;
	int rc = packed->number == PACKET_ZSTD ? unpack_zstd(packed->bytes, unpacked)
					       : unpack_deflate(packed->bytes, unpacked);
	if (unpacked->failed)
		return -ENOMEM;
	TRY(rc);
	TRY(spool_allow(&index->spool, unpacked->bytes.count));

	struct cursor in = cursor_over(unpacked->bytes.items, unpacked->bytes.count);
	for (struct proto_field field; proto_next(&in, &field);)
		if (field.number == TRACE_PACKET)
			TRY(read_packet(index, field.bytes, &offset));
	return in.failed ? -EBADMSG : 0;
}

/* `packed_at` is NULL, or has the offset of the compressed bytes that held the packet. */
static int read_packet(struct index *index, struct cursor packet, const uint64_t *packed_at)
{
	struct proto_field field, content = {0};
	struct cursor in = packet;
	uint32_t writer = 0;
	bool after_drop = false;

	while (proto_next(&in, &field)) {
		if (field.number == PACKET_WRITER)
			writer = field.value;
		else if (field.number == PACKET_AFTER_DROP)
			after_drop = field.value;
		else if (field.number == PACKET_MACHINE && field.value)
			return 0; /* A guest's CPUs and threads are not the host's. */
		else if (field.number == PACKET_BUNDLE || field.number == PACKET_PROCESS_TREE ||
			 field.number == PACKET_CLOCK_SNAPSHOT ||
			 field.number == PACKET_SYSTEM_INFO || field.number == PACKET_DEFLATED ||
			 field.number == PACKET_ZSTD)
			content = field;
	}
	if (in.failed)
		return -EBADMSG;
	/* Only the writers of bundles are in the map. */
	uint64_t drops = after_drop ? map_get(&index->drops_by_writer, writer) : 0;
	if (drops)
		TRY(map_put(&index->drops_by_writer, writer, drops + 1));

	switch (content.number) {
	case PACKET_BUNDLE:
		return add_bundle(index, content.bytes, writer, packed_at);
	case PACKET_PROCESS_TREE:
		return list_add(index, &index->trees, packet, packed_at, false);
	case PACKET_CLOCK_SNAPSHOT:
		read_clocks(index, content.bytes);
		break;
	case PACKET_SYSTEM_INFO:
		read_system(&index->import->facts, content.bytes);
		break;
	case PACKET_DEFLATED:
	case PACKET_ZSTD:
		return packed_at ? -EBADMSG : read_compressed(index, &content);
	}
	return 0;
}

int index_build(struct index *index, struct error *err)
{
	struct import *import = index->import;
	struct cursor in = cursor_over(import->file.bytes, import->file.size);
	uint64_t offset = 0;
	int rc = 0;

	spool_init(&index->spool, import->file.size);
	for (struct proto_field field; proto_next(&in, &field);
	     offset = in.at - import->file.bytes) {
		bool is_packet = field.number == TRACE_PACKET && field.wire == WIRE_BYTES;
		if ((rc = is_packet ? read_packet(index, field.bytes, NULL) : -EBADMSG) < 0)
			break;
	}
	buffer_free(&index->unpacked);
	if (rc == -E2BIG)
		return error_set(err, rc,
				 "offset %" PRIu64 ": more than %d packets of kernel events, "
				 "or %d pairs of a writer and a CPU",
				 offset, INDEX_MAX_PACKETS, INDEX_MAX_LISTS);
	index->cut_short = in.failed || rc == -EBADMSG;
	if (index->cut_short)
		import_damaged(import, NULL, offset, "a packet is damaged or cut short");
	import->facts.has_wall_clock = index->has_clocks;
	import->facts.wall_offset_ns = index->boot_to_wall_ns;
	return spool_finish(&index->spool, index->cut_short ? 0 : rc, err);
}

void index_free(struct index *index)
{
	VECTOR_EACH(list, &index->bundles)
		buffer_free(&list->entries);
	vector_free(&index->bundles);
	buffer_free(&index->trees.entries);
	spool_free(&index->spool);
	map_free(&index->list_by_writer_and_cpu);
	map_free(&index->drops_by_writer);
}
