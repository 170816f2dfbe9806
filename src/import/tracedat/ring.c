/* The records are those of the kernel's include/linux/ring_buffer.h. */
#include "import/tracedat/ring.h"

enum {
	/* A record's header has a type of 5 bits. From 1 to 28, it is a length in words. */
	TYPE_LONG_DATA = 0,
	TYPE_PADDING = 29,
	TYPE_TIME_EXTEND = 30,
	TYPE_TIME_STAMP = 31,
	DELTA_BITS = 27,
	STAMP_BITS = 59,

	COMMIT_SIZE_MASK = (1 << 27) - 1,
	COMMIT_MISSED_COUNT_BIT = 30,
	COMMIT_MISSED_BIT = 31,
};

static struct event ring_event(const struct ring *ring, enum event_type type)
{
	return event_blank(type, ring->record_ns, ring->extent->cpu);
}

static int64_t ticks_to_ns(const struct container *container, uint64_t ticks)
{
	if (UNLIKELY(container->multiplier))
		ticks = ((uint128_t)ticks * container->multiplier) >> container->shift;
	return (int64_t)(ticks + container->offset_ns);
}

/* `at` is in the current page. Gives -EBADMSG. */
static int damaged(struct ring *ring, const uint8_t *at, const char *problem)
{
	struct import *import = ring->group->container->import;
	uint64_t offset =
		ring->extent->compressed ? ring->chunk_offset : (uint64_t)(at - import->file.bytes);

	import_damaged(import, NULL, offset, "the data of CPU %u %s", ring->extent->cpu, problem);
	return -EBADMSG;
}

static int unpack_chunk(struct ring *ring)
{
	struct container *container = ring->group->container;
	const uint8_t *start = ring->stored.at;

	ring->chunk_offset = start - container->import->file.bytes;
	ring->chunks_left--;
	int rc = container_unpack(container, &ring->stored, &ring->chunk);
	if (rc == -EBADMSG)
		return damaged(ring, NULL, "has a compressed chunk that is damaged or cut short");
	TRY(rc);
	container->import->done += ring->stored.at - start;
	ring->pages = cursor_over(ring->chunk.bytes.items, ring->chunk.bytes.count);
	return 0;
}

static int begin_page(struct ring *ring)
{
	const struct container *container = ring->group->container;
	const struct page_layout *layout = &container->preamble.page;
	bool swap = container->preamble.formats.swap;
	struct cursor page =
		take_part(&ring->pages, MIN(cursor_left(&ring->pages), ring->extent->page_size));

	const uint8_t *start = page.at;
	if (!ring->extent->compressed)
		container->import->done += cursor_left(&page);
	if (!cursor_take(&page, layout->data_offset))
		return damaged(ring, start, "is cut short");
	ring->ticks = load_u64(start, swap);
	uint64_t commit = load_number(start + 8, layout->commit_size, swap);
	size_t size = commit & COMMIT_SIZE_MASK;
	if (size > ring->extent->page_size - layout->data_offset)
		return damaged(ring, start, "has a page that claims more than it can hold");

	/* Where the file ends inside the page, its whole records still count. */
	ring->cut_short |= size > cursor_left(&page);
	ring->records = take_part(&page, MIN(size, cursor_left(&page)));
	/* A page of zeros is a hole in the file. */
	if (commit >> COMMIT_MISSED_BIT & 1 || (!commit && !ring->ticks)) {
		bool counted = commit >> COMMIT_MISSED_COUNT_BIT & 1;
		int64_t count = counted ? take_number(&page, layout->commit_size, swap) : 0;
		ring->missed = count > 0 && !ring->missed ? count : EVENT_UNKNOWN;
	}
	return 0;
}

/* Takes a record. `data` stays empty if that holds only time or padding. */
static inline bool take_record(struct ring *ring, const struct preamble *preamble,
			       struct cursor *data)
{
	struct cursor *in = &ring->records;
	bool swap = preamble->formats.swap;
	uint32_t header = take_number(in, 4, swap);
	unsigned type = preamble->big_endian ? header >> DELTA_BITS : header & 31;
	uint64_t delta = preamble->big_endian ? header & ((1 << DELTA_BITS) - 1) : header >> 5;

	if (LIKELY(type != TYPE_LONG_DATA && type < TYPE_PADDING)) {
		*data = take_part(in, 4 * type);
	} else if (type == TYPE_PADDING && delta == 0) {
		in->at = in->end;
	} else {
		uint64_t word = take_number(in, 4, swap);
		if (type == TYPE_LONG_DATA)
			*data = take_part(in, word < 4 ? UINT64_MAX : (word - 1) & ~UINT64_C(3));
		else if (type == TYPE_PADDING)
			cursor_take(in, word - 4);
		else
			delta += word << DELTA_BITS;
		if (type == TYPE_TIME_STAMP)
			ring->ticks = ring->ticks >> STAMP_BITS << STAMP_BITS;
	}
	ring->ticks += delta;
	return !in->failed;
}

/* 1 if this ring is the one to read the tracepoint on its CPU, 0 if not, or -ENOMEM. */
static int claim(struct ring *ring, const struct raw_format *format)
{
	uint64_t key = (uint64_t)format->index * EVENT_MAX_CPUS + ring->extent->cpu;
	const struct ring *reader = map_get_pointer(&ring->group->readers, key);

	if (!reader)
		TRY(map_put(&ring->group->readers, key, (uintptr_t)ring));
	return !reader || reader == ring;
}

/* Adds to `*next` what a record says, which is at most two events. */
static inline int decode_record(struct ring *ring, struct cursor data, struct event **next)
{
	const struct container *container = ring->group->container;
	const struct raw_formats *formats = &container->preamble.formats;
	bool alone = container->instance_count == 1;

	ring->record_ns = ticks_to_ns(container, ring->ticks);
	/* What was overwritten before the first record lies outside the trace. */
	if (UNLIKELY(ring->missed) && (alone ? ring->begun : ring->wanted)) {
		**next = ring_event(ring, EVENT_LOST);
		(*next)++->lost.count = ring->missed;
	}
	ring->missed = 0;

	const struct raw_format *format =
		raw_formats_find(formats, load_u16(data.at, formats->swap));
	int wanted = !format ? 0 : LIKELY(alone) ? 1 : claim(ring, format);
	TRY(wanted);
	if (wanted) {
		if (!raw_decode(format, data.at, cursor_left(&data), formats->swap, *next))
			return damaged(ring, data.at, "has a record that does not fit its format");
		(*next)->time_ns = ring->record_ns;
		(*next)++->cpu = ring->extent->cpu;
		ring->wanted = true;
	} else if (UNLIKELY(!ring->begun)) {
		*(*next)++ = ring_event(ring, EVENT_MARK);
	}
	ring->begun = true;
	return 0;
}

/* Gives 0 when there may be more, -ENODATA at the ring's end and -EBADMSG at damage. */
static int decode_some(struct ring *ring, struct event *first, struct event **next, int room)
{
	const struct preamble *preamble = &ring->group->container->preamble;

	while (*next + 2 < first + room) {
		const uint8_t *at = ring->records.at;
		struct cursor data = {0};

		if (LIKELY(at != ring->records.end)) {
			if (!take_record(ring, preamble, &data))
				return damaged(ring, at,
					       ring->cut_short && !cursor_left(&ring->pages)
						       ? "is cut short"
						       : "has a record that overruns its page");
			if (data.at != data.end)
				TRY(decode_record(ring, data, next));
		} else if (ring->pages.at != ring->pages.end) {
			TRY(begin_page(ring));
		} else if (!ring->chunks_left) {
			return ring->cut_short ? damaged(ring, ring->pages.end, "is cut short")
					       : -ENODATA;
		} else if (*next == first) {
			TRY(unpack_chunk(ring));
		} else {
			break; /* The events so far may borrow text from the chunk. */
		}
	}
	return 0;
}

static int ring_fill(struct merge_source *source, struct event *events, int room, struct error *err)
{
	struct ring *ring = (struct ring *)source;
	struct event *next = events;

	if (ring->ended)
		return 0;
	int rc = decode_some(ring, events, &next, room);
	if (rc == -ENOMEM || rc == -EFBIG)
		return container_check(ring->group->container, rc, "a chunk", ring->chunk_offset,
				       err);
	ring->ended = rc < 0;
	if (ring->ended && ring->begun)
		*next++ = ring_event(ring, rc == -ENODATA ? EVENT_MARK : EVENT_CPU_END);
	return next - events;
}

void ring_init(struct ring *ring, struct ring_group *group, const struct ring_extent *extent)
{
	struct cursor rest = container_from(group->container, extent->offset);

	*ring = (struct ring){.source.fill = ring_fill, .group = group, .extent = extent};
	if (extent->compressed) {
		ring->chunk_offset = extent->offset;
		ring->chunks_left = take_number(&rest, 4, group->container->preamble.formats.swap);
		ring->cut_short = rest.failed;
		ring->stored = take_part(&rest, MIN(extent->size, cursor_left(&rest)));
	} else {
		ring->cut_short = extent->size > cursor_left(&rest);
		ring->pages = take_part(&rest, MIN(extent->size, cursor_left(&rest)));
	}
}

void ring_free(struct ring *ring)
{
	buffer_free(&ring->chunk);
}
