#include "model/sink.h"

#include <stdatomic.h>

struct resource resource_other;

/* Runs an operation unless the sink has failed, and keeps its failure. */
#define CALL(sink, operation, ...) \
	((sink)->status < 0        \
		 ? (sink)->status  \
		 : ((sink)->status = (sink)->ops->operation(sink, __VA_ARGS__, &(sink)->error)))

static int report(const struct sink *sink, struct error *err)
{
	if (sink->status < 0 && err != &sink->error)
		*err = sink->error;
	return sink->status;
}

void sink_init(struct sink *sink, const struct sink_ops *ops)
{
	*sink = (struct sink){.ops = ops};
	sink_new_epoch(sink);
}

void sink_new_epoch(struct sink *sink)
{
	static atomic_uint epochs;

	do
		sink->epoch = ++epochs;
	while (!sink->epoch);
}

void sink_describe(struct sink *sink, const struct origin *origin)
{
	CALL(sink, describe, origin);
}

void sink_declare(struct sink *sink, unsigned metric)
{
	CALL(sink, declare, metric);
}

void sink_note(struct sink *sink, unsigned metric, const char *text)
{
	CALL(sink, note, metric, text);
}

int sink_cover(struct sink *sink, struct span span, struct error *err)
{
	CALL(sink, cover, span);
	return report(sink, err);
}

static void write_batch(struct sink *sink, unsigned metric)
{
	struct sink_batch *batch = &sink->batches[metric];

	if (batch->next != batch->rows)
		CALL(sink, write, metric, batch->rows, batch->next - batch->rows);
	batch->next = batch->rows;
}

bool sink_prepare(struct sink *sink, unsigned metric, struct tuple *tuple)
{
	struct sink_batch *batch = &sink->batches[metric];

	if (tuple->memo.epoch != sink->epoch && CALL(sink, identify, metric, tuple) < 0)
		return false;
	if (!batch->rows) {
		batch->rows = malloc(SINK_BATCH_ROWS * sizeof(*batch->rows));
		if (!batch->rows) {
			sink->status = error_memory(&sink->error);
			return false;
		}
		batch->next = batch->rows;
		batch->end = batch->rows + SINK_BATCH_ROWS;
		sink_declare(sink, metric);
	}
	if (batch->next == batch->end)
		write_batch(sink, metric);
	return true;
}

int sink_flush(struct sink *sink, struct error *err)
{
	for (unsigned metric = 0; metric < SCHEMA_MAX_METRICS; metric++)
		write_batch(sink, metric);
	return report(sink, err);
}

void sink_release(struct sink *sink)
{
	for (unsigned metric = 0; metric < SCHEMA_MAX_METRICS; metric++)
		free(sink->batches[metric].rows);
}
