#include "import/tracedat/tracedat.h"

#include <inttypes.h>

#include "import/tracedat/ring.h"

struct reader {
	struct container container;
	struct ring_group group;
	VECTOR(struct ring) rings;
	VECTOR(struct merge_source *) sources;
};

static void reader_free(struct reader *reader)
{
	VECTOR_EACH(ring, &reader->rings)
		ring_free(ring);
	vector_free(&reader->rings);
	vector_free(&reader->sources);
	map_free(&reader->group.readers);
	container_close(&reader->container);
}

static int check_clock(const char *clock, struct error *err)
{
	static const char *const not_in_ns[] = {"counter", "uptime", "x86-tsc", "ppc-tb"};

	for (size_t i = 0; i < COUNT_OF(not_in_ns); i++)
		if (!strcmp(clock, not_in_ns[i]))
			return error_set(err, -ENOTSUP,
					 "its clock, %s, does not count nanoseconds; "
					 "record with trace-cmd record -C mono",
					 not_in_ns[i]);
	return 0;
}

static int check_rings(const struct container *container, struct error *err)
{
	const struct page_layout *page = &container->preamble.page;
	size_t file_size = container->import->file.size;
	uint64_t claimed = 0;

	if (!container->rings.items)
		return error_set(err, -ENODATA, "it holds no ring buffer with events");
	VECTOR_EACH(ring, &container->rings) {
		if ((page->commit_size != 4 && page->commit_size != 8) ||
		    page->data_offset < 8 + page->commit_size ||
		    ring->page_size <= page->data_offset ||
		    ring->page_size > CONTAINER_MAX_PAGE_BYTES)
			return error_set(err, -EBADMSG,
					 "the header's description of the pages at offset %" PRIu64
					 " is damaged",
					 ring->offset);
		claimed += MIN(ring->size, file_size - MIN(ring->offset, file_size));
		if (claimed > file_size)
			return error_set(err, -EBADMSG,
					 "offset %" PRIu64 ": the data of several CPUs overlap",
					 ring->offset);
	}
	return container->multiplier ? 0 : check_clock(container->rings.items[0].clock, err);
}

static int tracedat_read(struct import *import, struct error *err)
{
	CLEANUP(reader_free) struct reader reader = {0};
	struct container *container = &reader.container;

	TRY(container_open(container, import, err));
	TRY(check_rings(container, err));

	size_t count = container->rings.count;
	reader.group.container = container;
	if (vector_reserve(&reader.rings, count) < 0 || vector_reserve(&reader.sources, count) < 0)
		return error_memory(err);
	VECTOR_EACH(extent, &container->rings) {
		if (strcmp(extent->clock, container->rings.items[0].clock) != 0) {
			import_damaged(import, NULL, extent->offset,
				       "an instance is on another clock, and is left out");
			continue;
		}
		struct ring *ring = &reader.rings.items[reader.rings.count++];
		ring_init(ring, &reader.group, extent);
		reader.sources.items[reader.sources.count++] = &ring->source;
	}
	return merge_by_time(reader.sources.items, reader.sources.count, &import->feed, err);
}

const struct importer tracedat_importer = {
	.name = "trace.dat",
	.probe = preamble_probe,
	.read = tracedat_read,
};
