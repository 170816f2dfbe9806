/* What the commands that list things have in common: their options and their records. */
#pragma once

#include "cli/source.h"
#include "render/records.h"

#define LISTING_HELP "  --format F        table (the default), json or csv\n" SOURCE_HELP

/* Zero it to begin. */
struct cli_listing {
	enum format format;
	struct cli_source source;
	VECTOR(struct field) fields;
	struct arena arena;
};

int cli_listing_options(struct cli_listing *listing, const struct command *command, int argc,
			char **argv, struct error *err);
int cli_listing_add(struct cli_listing *listing, const struct field *fields, size_t count,
		    struct error *err);
/* Prints the records so far, and forgets them. */
int cli_listing_print(struct cli_listing *listing, const struct record_column *columns,
		      size_t count, struct error *err);
void cli_listing_free(struct cli_listing *listing);
