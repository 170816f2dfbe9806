/* What the commands share: dispatch, options, messages and finding stores. */
#pragma once

#include <getopt.h>

#include "base/error.h"

struct command {
	const char *name;
	const char *summary; /* One line, for `totup --help`. */
	const char *help;    /* All of `totup NAME --help`. */
	/* Gives the exit status, or a negative errno value with `err` set for main() to print. */
	int (*run)(const struct command *command, int argc, char **argv, struct error *err);
};

/*
 * getopt_long() with totup's messages. Gives the option's value, 0 after the last option, or a
 * usage error. It answers -h and --help itself, and exits. Operands start at optind.
 */
int cli_next_option(const struct command *command, int argc, char **argv, const char *letters,
		    const struct option *options, struct error *err);

/* Prints "totup: MESSAGE" on standard error, with any unprintable byte escaped. */
void cli_say(const char *format, ...) PRINTF(1, 2);

/* The store to write to: `given` (from --store) unless it is NULL. The caller frees `*out`. */
int cli_store_to_write(const char *given, char **out, struct error *err);

#define SYSTEM_STORE "/var/lib/totup"
/* $TOTUP_STORE, or NULL. */
const char *cli_store_variable(void);
/* The default store of a user other than root. The caller frees `*out`. */
int cli_user_store(char **out, struct error *err);
