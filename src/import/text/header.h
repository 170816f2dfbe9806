/* The start of an event's line, in the dialects of tracefs, trace-cmd, systrace and perf script. */
#pragma once

#include "import/text/scan.h"

enum line_form {
	LINE_PLAIN,
	LINE_CALL_ENTRY, /* sys_read(fd: 3, ...) */
	LINE_CALL_EXIT,	 /* sys_read -> 0x1 */
};

struct line_header {
	int64_t time_ns;
	bool unitless; /* The trace's clock is a counter. */
	unsigned cpu;
	int32_t tid;
	int32_t pid;
	const char *task_end; /* The thread's name runs from the line's start to here. */
	const char *name;
	size_t name_size;
	enum line_form form;
	const char *payload;
};

bool header_parse(const char *line, const char *end, struct line_header *out);
