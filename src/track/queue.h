/* What run queues and disk queues have in common: a depth, and being busy or not. */
#pragma once

#include "model/sink.h"

struct queue {
	struct tuple tuple;
	int64_t depth;
	int64_t depth_ns; /* Since when. */
	int64_t busy_ns;
	bool busy;
	struct resource resource;
};

/* The queue borrows the name, and must not move. */
static inline void queue_init(struct queue *queue, const char *name, int64_t since_ns)
{
	*queue = (struct queue){.tuple.from = &queue->resource,
				.depth_ns = since_ns,
				.busy_ns = since_ns,
				.resource.texts = {name}};
}

/* CPUs' clocks differ a little, so a change never counts as earlier than the last one. */
static inline int64_t queue_time(const struct queue *queue, int64_t time_ns)
{
	return MAX(time_ns, queue->depth_ns);
}

static inline void queue_grow(struct sink *sink, struct queue *queue, int64_t time_ns, int change)
{
	sink_level(sink, METRIC_QUEUE_DEPTH, &queue->tuple, queue->depth_ns, time_ns, queue->depth);
	queue->depth_ns = queue_time(queue, time_ns);
	queue->depth += change;
}

static inline void queue_count(struct sink *sink, struct queue *queue, unsigned metric,
			       int64_t time_ns)
{
	sink_add(sink, metric, &queue->tuple, queue_time(queue, time_ns), 1);
}

static inline void queue_waited(struct sink *sink, struct queue *queue, int64_t since_ns,
				int64_t time_ns)
{
	time_ns = queue_time(queue, time_ns);
	sink_samples(sink, METRIC_QUEUE_WAIT, &queue->tuple, time_ns, 1,
		     MAX(time_ns - since_ns, 0));
}

static inline void queue_set_busy(struct sink *sink, struct queue *queue, int64_t time_ns,
				  bool busy)
{
	if (busy == queue->busy)
		return;
	if (!busy)
		sink_slice(sink, METRIC_QUEUE_BUSY, &queue->tuple, queue->busy_ns, time_ns);
	queue->busy = busy;
	queue->busy_ns = MAX(time_ns, queue->busy_ns);
}
