#include <fnmatch.h>

#include "cli/commands.h"
#include "cli/listing.h"
#include "render/screen.h"

static const struct record_column metric_columns[] = {
	{.key = "name", .title = "METRIC"},
	{.key = "type", .title = "TYPE"},
	{.key = "unit", .title = "UNIT"},
	{.key = "resources", .title = "BETWEEN"},
	{.key = "dimensions"},
	{.key = "sources"},
	{.key = "help", .title = "MEANING", .fit = FIT_WRAP},
};

static const struct record_column dimension_columns[] = {
	{.key = "name", .title = "DIMENSION"},
	{.key = "resource", .title = "OF"},
	{.key = "help", .title = "MEANING", .fit = FIT_WRAP},
};

static int add_metric(struct cli_listing *listing, const struct schema *schema,
		      const struct metric_def *def, struct error *err)
{
	char dimensions[2048];

	schema_list_dimensions(schema, def, dimensions, sizeof(dimensions));
	bool edge = def->to != KIND_HOST;
	const char *ends = arena_printf(&listing->arena, "%s%s%s", schema->kinds[def->from].name,
					edge ? ", " : "", edge ? schema->kinds[def->to].name : "");
	const char *listed = arena_printf(&listing->arena, "%s", dimensions);
	if (!ends || !listed)
		return error_memory(err);
	struct field fields[COUNT_OF(metric_columns)] = {
		{def->name},
		{metric_type_name(def->type)},
		{unit_name(def->unit)},
		{ends},
		{listed},
		{def->sources},
		{def->help},
	};
	return cli_listing_add(listing, fields, COUNT_OF(fields), err);
}

static int print_dimensions(struct cli_listing *listing, const struct schema *schema,
			    const bool *used, struct error *err)
{
	for (unsigned i = 0; i < schema->dimension_count; i++) {
		const struct dimension_def *def = &schema->dimensions[i];
		struct field fields[] = {{def->name}, {schema->kinds[def->kind].name}, {def->help}};
		if (used[i])
			TRY(cli_listing_add(listing, fields, COUNT_OF(fields), err));
	}
	putchar('\n');
	return cli_listing_print(listing, dimension_columns, COUNT_OF(dimension_columns), err);
}

static bool is_chosen(const char *name, char **patterns)
{
	bool chosen = !*patterns;

	for (; *patterns; patterns++)
		chosen |=
			strcasestr(name, *patterns) || fnmatch(*patterns, name, FNM_CASEFOLD) == 0;
	return chosen;
}

static int run(const struct command *command, int argc, char **argv, struct error *err)
{
	CLEANUP(cli_listing_free) struct cli_listing listing = {0};
	bool used[SCHEMA_MAX_DIMENSIONS] = {0};
	struct dimension_path path;

	TRY(cli_listing_options(&listing, command, argc, argv, err));
	TRY(cli_source_open(&listing.source, true, err));
	const struct schema *schema = store_reader_source(listing.source.reader)->schema;
	const char *const heading = "Defined, but not produced by any command:", *idle = heading;
	bool table = listing.format == FORMAT_TABLE;
	for (const struct metric_def *def = schema->metrics;
	     def < schema->metrics + schema->metric_count; def++) {
		if (!is_chosen(def->name, argv + optind))
			continue;
		if (table && !argv[optind] && !def->sources &&
		    def < schema->metrics + METRIC_BUILTIN_COUNT) {
			idle = idle ? arena_printf(&listing.arena, "%s %s", idle, def->name) : NULL;
			continue;
		}
		TRY(add_metric(&listing, schema, def, err));
		for (unsigned i = 0; i < schema->dimension_count; i++)
			used[i] |=
				schema_resolve(schema, def, schema->dimensions[i].name, &path) == 0;
	}
	if (!listing.fields.count)
		return error_usage(err, "no metric matches '%s': `totup metrics` lists them all",
				   argv[optind]);

	TRY(cli_listing_print(&listing, metric_columns, COUNT_OF(metric_columns), err));
	if (idle != heading && (putchar('\n'), screen_paragraph(stdout, idle) < 0))
		return error_memory(err);
	return table ? print_dimensions(&listing, schema, used, err) : 0;
}

const struct command command_metrics = {
	.name = "metrics",
	.summary = "List the metrics, and the dimensions that they can be grouped by",
	.help = "Usage: totup metrics [NAME]... [OPTION]...\n"
		"\n"
		"Lists the built-in metrics and those that the stores define. A NAME, or a\n"
		"part of one, or a glob, keeps only those metrics and their dimensions.\n"
		"\n" LISTING_HELP,
	.run = run,
};
