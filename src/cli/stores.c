/* Where stores are when no --store says so. */
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"

static const char *nonempty_variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

int cli_user_store(char **out, struct error *err)
{
	const char *state = nonempty_variable("XDG_STATE_HOME");
	const char *base = state ?: nonempty_variable("HOME");

	if (!base)
		return error_usage(err, "$HOME is not set: name a store with --store PATH");
	if (asprintf(out, "%s%s/totup", base, state ? "" : "/.local/state") >= 0)
		return 0;
	*out = NULL;
	return error_memory(err);
}

const char *cli_store_variable(void)
{
	return nonempty_variable("TOTUP_STORE");
}

int cli_store_to_write(const char *given, char **out, struct error *err)
{
	const char *path = given ?: cli_store_variable();

	if (!path && geteuid() != 0)
		return cli_user_store(out, err);
	*out = strdup(path ?: SYSTEM_STORE);
	return *out ? 0 : error_memory(err);
}
