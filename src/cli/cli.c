#include "cli/cli.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static int unknown_option(const struct command *command, char *typed, const struct option *options,
			  struct error *err)
{
	typed[strcspn(typed, "=")] = '\0';
	struct suggestion suggestion = {.typed = typed + strspn(typed, "-")};

	if (strcmp(typed, "-h") == 0 || strcmp(typed, "--help") == 0) {
		fputs(command->help, stdout);
		exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
	}
	for (const struct option *option = options; option->name; option++) {
		if (strcmp(option->name, suggestion.typed) == 0 && typed[1] == '-')
			return error_usage(err, "%s takes no value", typed);
		suggestion_offer(&suggestion, option->name);
	}
	if (suggestion.best)
		return error_usage(err, "unknown option '%s': did you mean --%s?", typed,
				   suggestion.best);
	return error_usage(err, "unknown option '%s': `totup %s --help` lists the options", typed,
			   command->name);
}

int cli_next_option(const struct command *command, int argc, char **argv, const char *letters,
		    const struct option *options, struct error *err)
{
	/* A colon after any leading + makes getopt silent, and tells a missing value apart. */
	char spec[64];
	bool in_order = *letters == '+';
	snprintf(spec, sizeof(spec), "%s:%s", in_order ? "+" : "", letters + in_order);

	int before = optind;
	int option = getopt_long(argc, argv, spec, options, NULL);
	if (option == -1)
		return 0;
	if (option == ':')
		return error_usage(err, "%s needs a value: see `totup %s --help`", argv[optind - 1],
				   command->name);
	if (option != '?')
		return option;
	/* optind has not moved past a word such as -by, whose first letter was refused. */
	bool moved = optind > before && argv[optind - 1][0] == '-';
	return unknown_option(command, argv[moved ? optind - 1 : optind], options, err);
}

void cli_say(const char *format, ...)
{
	CLEANUP(arena_free) struct arena arena = {0};
	char message[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	fprintf(stderr, "totup: %s\n", text_printable(&arena, message, false) ?: "out of memory");
}
