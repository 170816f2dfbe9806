/* The options that say where a reading command gets its data. */
#pragma once

#include "cli/cli.h"
#include "store/reader.h"

/* Values for getopt; a command's own start at OPTION_OWN. */
enum { OPTION_STORE = 256, OPTION_TRACE, OPTION_FORMAT, OPTION_OWN };

#define SOURCE_OPTIONS                                         \
	{"store", required_argument, NULL, OPTION_STORE},      \
	{                                                      \
		"trace", required_argument, NULL, OPTION_TRACE \
	}

#define SOURCE_HELP                                                                                \
	"  --store PATH      Read this store; may be given many times. By default $TOTUP_STORE,\n" \
	"                    else both " SYSTEM_STORE " and ~/.local/state/totup\n"                \
	"  --trace PATH      Read this kernel trace (- for standard input), with no need to "      \
	"import it\n"

/* Zero it to begin. */
struct cli_source {
	VECTOR(const char *) stores;
	VECTOR(const char *) traces;
	struct store_reader *reader;
};

/* Takes the option if it is one of SOURCE_OPTIONS, and passes over any other. */
int cli_source_option(struct cli_source *source, int option, const char *value, struct error *err);
/* Sets `reader`. With `optional`, it is no error that there is no default store. */
int cli_source_open(struct cli_source *source, bool optional, struct error *err);
void cli_source_free(struct cli_source *source);

/* Prints each on standard error, after what is already on standard output. */
void cli_say_notes(const struct intern *notes);
