/* Traces on the command line: `totup import`, and --trace. */
#pragma once

#include "import/driver.h"

struct store_reader;

struct import_request {
	const char *store;
	const char *host; /* Each may be NULL. */
	const char *pool;
	/* Optional. Called for each trace; `known` says that the store already had it. */
	void (*report)(const struct import_request *request, const char *path,
		       const struct import_outcome *outcome, bool known);
};

/* Imports each trace that one path led to, with progress on a terminal. */
int cli_import(const struct import_request *request, const struct trace_places *places,
	       struct error *err);

/* Adds the trace or traces at `path` to the reader, through the cache of imports. */
int cli_add_trace(struct store_reader *reader, const char *path, struct error *err);
