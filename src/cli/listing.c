#include "cli/listing.h"

int cli_listing_options(struct cli_listing *listing, const struct command *command, int argc,
			char **argv, struct error *err)
{
	static const struct option options[] = {
		{"format", required_argument, NULL, OPTION_FORMAT},
		SOURCE_OPTIONS,
		{0},
	};

	for (int option; (option = cli_next_option(command, argc, argv, "", options, err));) {
		TRY(option);
		TRY(option == OPTION_FORMAT
			    ? format_parse(optarg, &listing->format, err)
			    : cli_source_option(&listing->source, option, optarg, err));
	}
	return 0;
}

int cli_listing_add(struct cli_listing *listing, const struct field *fields, size_t count,
		    struct error *err)
{
	for (size_t i = 0; i < count; i++)
		if (vector_push(&listing->fields, fields[i]) < 0)
			return error_memory(err);
	return 0;
}

int cli_listing_print(struct cli_listing *listing, const struct record_column *columns,
		      size_t count, struct error *err)
{
	struct records records = {columns, count, listing->fields.items,
				  listing->fields.count / count};

	listing->fields.count = 0;
	return render_records(stdout, listing->format, &records, err);
}

void cli_listing_free(struct cli_listing *listing)
{
	cli_source_free(&listing->source);
	vector_free(&listing->fields);
	arena_free(&listing->arena);
}
