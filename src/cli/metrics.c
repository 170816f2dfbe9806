#include <stdio.h>

#include "cli/commands.h"
#include "model/schema.h"

static int run(const struct command *command, int argc, char **argv, struct error *err)
{
	static const struct option options[] = {{0}};
	static struct schema schema;

	TRY(cli_next_option(command, argc, argv, "", options, err));
	schema_init(&schema);
	for (unsigned i = 0; i < schema.metric_count; i++)
		printf("%-24s %s\n", schema.metrics[i].name, schema.metrics[i].help);
	return 0;
}

const struct command command_metrics = {
	.name = "metrics",
	.summary = "List the metrics",
	.help = "Usage: totup metrics\n",
	.run = run,
};
