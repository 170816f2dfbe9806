#include "cli/source.h"

#include <stdio.h>

#include "cli/traces.h"

#define HOW_TO_BEGIN "`totup run -- COMMAND` or `sudo totup record` makes one"

int cli_source_option(struct cli_source *source, int option, const char *value, struct error *err)
{
	if (option == OPTION_STORE && vector_push(&source->stores, value) < 0)
		return error_memory(err);
	if (option == OPTION_TRACE && vector_push(&source->traces, value) < 0)
		return error_memory(err);
	return 0;
}

static int add_named_store(struct cli_source *source, const char *path, struct error *err)
{
	int rc = store_reader_add(source->reader, path, NULL, err);

	if (rc == -ENOENT)
		return error_set(err, rc,
				 "there is no store in %s: `totup record --store %s` makes one",
				 path, path);
	return rc;
}

/* Gives 1 if the store was read. */
static int add_default_store(struct cli_source *source, const char *path, bool quiet,
			     struct error *err)
{
	int rc = store_reader_add(source->reader, path, NULL, err);

	if (rc == -EACCES && !quiet)
		cli_say("%s is closed to you, and is left out: use sudo to read it", path);
	return rc == -ENOENT || rc == -EACCES ? 0 : rc < 0 ? rc : 1;
}

static int add_default_stores(struct cli_source *source, bool optional, struct error *err)
{
	CLEANUP(mem_free) char *own = NULL;

	if (cli_store_variable() && !optional)
		return add_named_store(source, cli_store_variable(), err);
	int found = add_default_store(source, cli_store_variable() ?: SYSTEM_STORE, optional, err);
	TRY(found);
	if (!cli_store_variable() && cli_user_store(&own, err) == 0) {
		int found_own = add_default_store(source, own, optional, err);
		TRY(found_own);
		found += found_own;
	}
	if (!found && !optional)
		return error_set(err, -ENOENT,
				 "there is no store to read in " SYSTEM_STORE "%s%s: " HOW_TO_BEGIN
				 ", or name one with --store",
				 own ? " or " : "", own ?: "");
	return 0;
}

int cli_source_open(struct cli_source *source, bool optional, struct error *err)
{
	TRY(store_reader_new(&source->reader, err));
	VECTOR_EACH(path, &source->stores)
		TRY(add_named_store(source, *path, err));
	VECTOR_EACH(path, &source->traces)
		TRY(cli_add_trace(source->reader, *path, err));
	return source->stores.count || source->traces.count
		       ? 0
		       : add_default_stores(source, optional, err);
}

void cli_source_free(struct cli_source *source)
{
	store_reader_drop(&source->reader);
	vector_free(&source->stores);
	vector_free(&source->traces);
}

void cli_say_notes(const struct intern *notes)
{
	fflush(stdout);
	VECTOR_EACH(note, &notes->list)
		cli_say("%s", note->bytes);
}
