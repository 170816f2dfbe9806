/* Decodes one copy of a CPU's ring buffer into events. */
#pragma once

#include "base/map.h"
#include "import/merge.h"
#include "import/tracedat/container.h"

/* What the rings of one file have in common. */
struct ring_group {
	struct container *container;
	/* If two instances record one tracepoint, the first to show it on a CPU is read there. */
	struct map readers;
};

struct ring {
	struct merge_source source;
	struct ring_group *group;
	const struct ring_extent *extent;

	struct cursor stored; /* What is left in the file. */
	bool cut_short;
	uint32_t chunks_left;
	uint64_t chunk_offset;
	struct buffer chunk;
	struct cursor pages;
	struct cursor records; /* What is left of the current page. */

	uint64_t ticks;
	int64_t record_ns; /* Of the last record, whether or not it made an event. */
	int64_t missed;	   /* Events lost before the next record; may be unknown. */
	bool begun;
	bool wanted; /* It has made an event of a tracepoint. */
	bool ended;
};

void ring_init(struct ring *ring, struct ring_group *group, const struct ring_extent *extent);
void ring_free(struct ring *ring);
