/* Merges streams that are each in order of time, such as a trace's CPUs. */
#pragma once

#include "base/error.h"
#include "import/feed.h"

/* Embed it in the decoder's state for one stream. */
struct merge_source {
	/*
	 * Decodes at least one and at most `room` events, and gives their number; 0 at the stream's
	 * end, or a negative errno value to refuse the trace. `room` is at least 16. Texts must
	 * stay valid until the next call for this source, so stop short before reusing a buffer.
	 */
	int (*fill)(struct merge_source *source, struct event *events, int room, struct error *err);
};

/* Sends all the sources' events to the feed. Of equal times, the earlier source's goes first. */
int merge_by_time(struct merge_source *const *sources, size_t count, struct feed *feed,
		  struct error *err);
