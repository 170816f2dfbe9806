#include <assert.h>

#include "import/internal.h"

static int describe(struct sink *sink, const struct origin *origin, struct error *err)
{
	return 0;
}

static int declare(struct sink *sink, unsigned metric, struct error *err)
{
	assert(metric < METRIC_BUILTIN_COUNT);
	return 0;
}

static int note(struct sink *sink, unsigned metric, const char *text, struct error *err)
{
	assert(*text);
	return 0;
}

/* Reads all that a real sink would, so that a sanitizer sees any dangling pointer. */
static size_t weigh(const struct resource *resource)
{
	size_t size = 0;

	for (; resource; resource = resource->parent)
		for (size_t i = 0; i < RESOURCE_MAX_TEXTS; i++)
			size += resource->texts[i] ? strlen(resource->texts[i]) : 0;
	return size;
}

static int identify(struct sink *sink, unsigned metric, struct tuple *tuple, struct error *err)
{
	tuple->memo = (struct sink_memo){.epoch = sink->epoch,
					 .id = weigh(tuple->from) + weigh(tuple->to)};
	return 0;
}

static int write_rows(struct sink *sink, unsigned metric, const struct row *rows, size_t count,
		      struct error *err)
{
	for (const struct row *row = rows; row < rows + count; row++) {
		assert(row->start_ns >= -TIME_LIMIT_NS && row->start_ns <= TIME_LIMIT_NS);
		assert(row->extent <= INT64_MAX && row->value <= INT64_MAX);
	}
	return 0;
}

static int cover(struct sink *sink, struct span span, struct error *err)
{
	assert(span.start_ns <= span.end_ns);
	int status = sink_flush(sink, err);
	sink_new_epoch(sink);
	return status;
}

void dry_sink_init(struct sink *sink)
{
	static const struct sink_ops ops = {
		.describe = describe,
		.declare = declare,
		.note = note,
		.identify = identify,
		.write = write_rows,
		.cover = cover,
	};

	sink_init(sink, &ops);
}
