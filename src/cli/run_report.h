/* What `totup run` prints when the command has ended. */
#pragma once

#include "recorder/task.h"
#include "render/render.h"
#include "store/layout.h"

struct run_report {
	const struct task_request *request;
	const struct task_result *result;
	const char *store; /* Holds the run's stream. NULL if there are only totals. */
	const struct stream_id *stream;
	bool stored; /* The store will stay. */
};

/* The caller checks `out` for write errors. */
int run_report_write(const struct run_report *report, enum format format, FILE *out,
		     struct error *err);
