#include "cli/commands.h"
#include "cli/listing.h"
#include "render/amount.h"
#include "render/screen.h"

enum {
	STREAM,
	ROLE,
	HOST,
	POOL,
	BOOT,
	SINCE,
	UNTIL,
	COVERED,
	RESOLUTION,
	BYTES,
	SEGMENTS,
	STATE,
	TITLE,
	METRICS
};

static const struct record_column columns[] = {
	[STREAM] = {.key = "stream"},
	[ROLE] = {.key = "role", .title = "STREAM"},
	[HOST] = {.key = "host", .title = "HOST", .fit = FIT_SHORTEN},
	[POOL] = {.key = "pool"},
	[BOOT] = {.key = "boot"},
	[SINCE] = {.key = "since", .title = "SINCE", .type = FIELD_INSTANT},
	[UNTIL] = {.key = "until", .type = FIELD_INSTANT},
	[COVERED] = {.key = "covered_ns", .title = "COVERS", .type = FIELD_DURATION},
	[RESOLUTION] = {.key = "resolution_ns", .title = "TICK", .type = FIELD_DURATION},
	[BYTES] = {.key = "bytes", .title = "SIZE", .type = FIELD_BYTES},
	[SEGMENTS] = {.key = "segments", .type = FIELD_COUNT},
	[STATE] = {.key = "state", .title = "STATE"},
	[TITLE] = {.key = "title", .title = "OF", .fit = FIT_SHORTEN},
	[METRICS] = {.key = "metrics"},
};

/* A table shows the latest of very many streams. */
enum { TABLE_STREAMS = 50 };

static const char *metric_names(struct arena *arena, const struct schema *schema,
				const bool *present)
{
	const char *names = "";

	for (unsigned i = 0; names && i < schema->metric_count; i++)
		if (present[i])
			names = arena_printf(arena, "%s%s%s", names, *names ? ", " : "",
					     schema->metrics[i].name);
	return names;
}

static const char *known(const char *text)
{
	return *text ? text : NULL;
}

static int add_stream(struct cli_listing *listing, const struct schema *schema,
		      const struct stream_summary *stream, struct error *err)
{
	const struct origin *origin = stream->origin;
	bool exact = !origin->resolution_ns && listing->format == FORMAT_TABLE;
	struct field fields[] = {
		[STREAM] = {arena_printf(&listing->arena, "%s",
					 layout_stream_path("", &stream->id).text + 1)},
		[ROLE] = {role_name(origin->role)},
		[HOST] = {known(origin->host)},
		[POOL] = {known(origin->pool)},
		[BOOT] = {known(origin->boot)},
		[SINCE] = {.number = stream->span.start_ns, .wall = origin->has_wall_clock},
		[UNTIL] = {.number = stream->span.end_ns, .wall = origin->has_wall_clock},
		[COVERED] = {.number = stream->covered_ns},
		[RESOLUTION] = {.text = exact ? "exact" : NULL, .number = origin->resolution_ns},
		[BYTES] = {.number = stream->bytes},
		[SEGMENTS] = {.number = stream->segments},
		[STATE] = {stream->unsealed ? "open" : "sealed"},
		[TITLE] = {known(origin->title)},
		[METRICS] = {metric_names(&listing->arena, schema, stream->metrics)},
	};

	if (!fields[STREAM].text || !fields[METRICS].text)
		return error_memory(err);
	return cli_listing_add(listing, fields, COUNT_OF(fields), err);
}

static int print_totals(struct cli_listing *listing, const struct schema *schema,
			const stream_summary_vector *streams, struct error *err)
{
	bool metrics[SCHEMA_MAX_METRICS] = {0}, wall = false;
	struct span spans[2] = {{0}};
	uint64_t bytes = 0;

	VECTOR_EACH(stream, streams) {
		struct span *span = &spans[stream->origin->has_wall_clock];
		*span = span_hull(*span, stream->span);
		wall |= stream->origin->has_wall_clock;
		bytes += stream->bytes;
		for (unsigned i = 0; i < schema->metric_count; i++)
			metrics[i] |= stream->metrics[i];
	}
	const char *names = metric_names(&listing->arena, schema, metrics);
	if (!names)
		return error_memory(err);
	if (streams->count > TABLE_STREAMS)
		printf("(only the latest %d)\n", TABLE_STREAMS);
	putchar('\n');
	const char *text = arena_printf(
		&listing->arena, "%zu stream%s, %s, from %s to %s, with %s", streams->count,
		streams->count == 1 ? "" : "s", amount_text(UNIT_BYTES, bytes).text,
		instant_local_text(spans[wall].start_ns, wall, wall ? 0 : 6).text,
		instant_local_text(spans[wall].end_ns, wall, wall ? 0 : 6).text, names);
	return screen_paragraph(stdout, text) < 0 ? error_memory(err) : 0;
}

static int run(const struct command *command, int argc, char **argv, struct error *err)
{
	CLEANUP(cli_listing_free) struct cli_listing listing = {0};
	CLEANUP(vector_free) stream_summary_vector streams = {0};

	TRY(cli_listing_options(&listing, command, argc, argv, err));
	if (optind < argc)
		return error_usage(err, "unexpected '%s': to name a store, type --store %s",
				   argv[optind], argv[optind]);
	TRY(cli_source_open(&listing.source, false, err));
	TRY(store_reader_streams(listing.source.reader, &streams, err));

	const struct source *source = store_reader_source(listing.source.reader);
	bool table = listing.format == FORMAT_TABLE;
	for (size_t i = table ? streams.count - MIN(streams.count, TABLE_STREAMS) : 0;
	     i < streams.count; i++)
		TRY(add_stream(&listing, source->schema, &streams.items[i], err));
	TRY(cli_listing_print(&listing, columns, COUNT_OF(columns), err));
	if (table && streams.count)
		TRY(print_totals(&listing, source->schema, &streams, err));
	if (!streams.count)
		cli_say("there is no data yet");
	cli_say_notes(&source->warnings);
	return 0;
}

const struct command command_info = {
	.name = "info",
	.summary = "Show what the stores hold",
	.help = "Usage: totup info [OPTION]...\n"
		"\n"
		"Lists the streams: each recorder, run and trace, with its range, tick and size.\n"
		"\n" LISTING_HELP,
	.run = run,
};
