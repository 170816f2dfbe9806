#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/commands.h"

enum { EXIT_USAGE = 2 };

static const struct command *const commands[] = {
	&command_run,  &command_record,	 &command_import, &command_query,
	&command_info, &command_metrics, &command_doctor, /* In the order of --help. */
};

static void print_help(FILE *out)
{
	fputs("totup answers who used what, when.\n\nUsage: totup COMMAND [OPTION]...\n\n", out);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nTo begin:\n"
	      "  totup run -- make -j8\n"
	      "  sudo totup record &\n"
	      "  sudo totup query cpu.time --by command,cpu --since -1m\n"
	      "\n`totup COMMAND --help` lists a command's options.\n",
	      out);
}

static int dispatch(int argc, char **argv, struct error *err)
{
	bool help = argc < 2 || strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
		    strcmp(argv[1], "-h") == 0;
	if (help && argc < 3) {
		print_help(stdout);
		return 0;
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts("totup " TOTUP_VERSION);
		return 0;
	}

	struct suggestion suggestion = {.typed = argv[help ? 2 : 1]};
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		const struct command *command = commands[i];
		if (strcmp(command->name, suggestion.typed) != 0)
			suggestion_offer(&suggestion, command->name);
		else if (help)
			return fputs(command->help, stdout) < 0;
		else
			return command->run(command, argc - 1, argv + 1, err);
	}
	if (suggestion.best)
		return error_usage(err, "unknown command '%s': did you mean `totup %s`?",
				   suggestion.typed, suggestion.best);
	return error_usage(err, "unknown command '%s': `totup --help` lists the commands",
			   suggestion.typed);
}

int main(int argc, char **argv)
{
	struct error err = {0};
	int status = dispatch(argc, argv, &err);

	if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
		status = error_system(&err, "cannot write the output");
	if (status >= 0)
		return status;
	cli_say("%s", err.text);
	return err.usage ? EXIT_USAGE : EXIT_FAILURE;
}
