/* Perfetto's messages for the kernel's tracepoints. */
#pragma once

#include "import/perfetto/protobuf.h"
#include "track/tracepoints.h"

enum {
	FTRACE_NUMBER_LIMIT = 512,
	FTRACE_FIELD_LIMIT = 8,
	FTRACE_KIND_LIMIT = 24,
};

struct ftrace_kind {
	struct event blank;
	const struct field_rule *rules[FTRACE_FIELD_LIMIT]; /* By field number. */
};

struct ftrace_kinds {
	struct ftrace_kind list[FTRACE_KIND_LIMIT];
	const struct ftrace_kind *by_number[FTRACE_NUMBER_LIMIT];
};

void ftrace_kinds_init(struct ftrace_kinds *kinds);

/*
 * Decodes an FtraceEvent but for its CPU, and borrows text. Gives 1; or 0 if it means nothing, and
 * sets only the time; or -EBADMSG.
 */
int ftrace_decode(const struct ftrace_kinds *kinds, struct cursor message, struct event *event);
