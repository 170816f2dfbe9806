/* Carries events from a decoder to the tracker in batches, across threads if that helps. */
#pragma once

#include "track/event.h"

struct feed {
	struct event *next;
	struct event *end;
	struct feed_pipe *pipe;
};

/* The slow paths of feed_commit(). */
void feed_keep_text(struct feed *feed);
int feed_hand_over(struct feed *feed);

/* Where the next event is built. It holds rubbish at first, and may be abandoned. */
static inline struct event *feed_slot(struct feed *feed)
{
	return feed->next;
}

/*
 * Sends the event in the slot, with a copy of its text. A negative result means that the import
 * has failed or was cancelled: return it at once, and the driver supplies the message.
 *
 * Events should come in order of time. One that is early counts as of the latest time so far on
 * its CPU. One whose time or CPU is out of range is counted as lost.
 */
static inline int feed_commit(struct feed *feed)
{
	if (UNLIKELY(feed->next->text_size))
		feed_keep_text(feed);
	return UNLIKELY(++feed->next == feed->end) ? feed_hand_over(feed) : 0;
}

static inline int feed_send(struct feed *feed, const struct event *event)
{
	*feed->next = *event;
	return feed_commit(feed);
}
