/*
 *       sh-1642  ( 1642) [002] d..3  76.211696: sched_wakeup: ...    tracefs, systrace, trace-cmd
 *       sh-1642    2d..3   696us+: sched_wakeup: ...                 their latency form
 *       sh  1640/1642  [002]  76.211696:  1 sched:sched_wakeup: ...  perf script
 *
 * A thread's name may hold anything, so parsing starts at the CPU and works outward.
 */
#include "import/text/header.h"

#include "track/event.h"

enum {
	MAX_TASK_COLUMNS = 128,
	USUAL_TASK_COLUMNS = 40,
	MAX_FLAGS = 8,
	MAX_ID_DIGITS = 9,
};

static const char *back_over_blanks(const char *line, const char *at)
{
	while (at > line && is_blank(at[-1]))
		at--;
	return at;
}

/* Reads the number that ends at `at`, and gives its start. */
static const char *back_over_id(const char *line, const char *at, int32_t *out)
{
	const char *end = at;
	int32_t value = 0;

	for (int32_t scale = 1; at > line && is_digit(at[-1]) && end - at < MAX_ID_DIGITS;
	     scale *= 10)
		value += (*--at - '0') * scale;
	*out = value;
	return at < end ? at : NULL;
}

static bool parse_task(const char *line, const char *at, struct line_header *out)
{
	out->pid = EVENT_UNKNOWN;
	at = back_over_blanks(line, at);
	if (at > line && at[-1] == ')') {
		int32_t pid;
		const char *digits = back_over_id(line, --at, &pid);
		out->pid = digits ? pid : EVENT_UNKNOWN;
		for (at = digits ?: at; at > line && (at[-1] == ' ' || at[-1] == '-');)
			at--;
		if (at == line || *--at != '(')
			return false;
		at = back_over_blanks(line, at);
	}
	if (!(at = back_over_id(line, at, &out->tid)) || at == line)
		return false;
	out->task_end = --at;
	/* perf shows a thread that has exited as ":-1 -1". */
	if (*at == '-' && at > line &&
	    (at[-1] == '/' || (out->tid == 1 && memmem(line, at - line, ":-1 ", 4))))
		out->tid = EVENT_UNKNOWN;
	if (*at == '/' && !(out->task_end = back_over_id(line, at, &out->pid)))
		return false;
	if (*at != '-')
		out->task_end = back_over_blanks(line, out->task_end);
	return *at == '-' || *at == '/' || is_blank(*at);
}

static const char *parse_time(const char *at, struct line_header *out)
{
	static const int64_t scales[] = {1000000000, 100000000, 10000000, 1000000, 100000,
					 10000,	     1000,	100,	  10,	   1};
	uint64_t whole, fraction;
	const char *point = scan_digits(at, &whole);

	if (!point)
		return NULL;
	out->unitless = *point == ':';
	if (LIKELY(*point == '.')) {
		at = scan_digits(point + 1, &fraction);
		if (!at || at - point > 10 || whole >= TIME_LIMIT_NS / NS_PER_S)
			return NULL;
		out->time_ns = whole * NS_PER_S + fraction * scales[at - point - 1];
	} else if ((at = scan_literal(point, "us")) && whole < TIME_LIMIT_NS / NS_PER_US) {
		out->time_ns = whole * NS_PER_US;
		at += *at && strchr(" +!#*@$", *at);
	} else {
		out->time_ns = 0;
		at = point;
	}
	return *at == ':' ? at + 1 : NULL;
}

static bool parse_name(const char *at, struct line_header *out)
{
	uint64_t period;
	const char *after_period = UNLIKELY(is_digit(*at)) ? scan_digits(at, &period) : NULL;

	if (after_period && is_blank(*after_period))
		at = scan_blanks(after_period);
	out->name = at;
	for (at = scan_word(at); *at == ':' && is_word(at[1]);)
		at = scan_word(at + 1);
	out->name_size = at - out->name;
	out->form = *at == '('				     ? LINE_CALL_ENTRY
		    : *at != ':' && scan_literal(at, " -> ") ? LINE_CALL_EXIT
							     : LINE_PLAIN;
	out->payload =
		out->form == LINE_CALL_EXIT ? at + 4 : scan_blanks(at + (*at == ':' || *at == '('));
	/* What follows a name that only looks like a header is a dash. */
	return *at != '-';
}

/* From just after the CPU's number. */
static bool parse_rest(const char *at, struct line_header *out)
{
	at = scan_blanks(at);
	const char *after = is_digit(*at) ? parse_time(at, out) : NULL;

	if (!after) {
		const char *flags = at;
		while (*at > ' ' && at - flags <= MAX_FLAGS)
			at++;
		if (!is_blank(*at) || !(after = parse_time(scan_blanks(at), out)))
			return false;
	}
	return parse_name(scan_blanks(after), out);
}

static bool parse_at(const char *line, const char *task_end, const char *digits, char closer,
		     struct line_header *out)
{
	uint64_t cpu;
	const char *at = scan_digits(digits, &cpu);

	if (!at || cpu >= EVENT_MAX_CPUS || (closer ? *at++ != closer : is_blank(*at)))
		return false;
	out->cpu = cpu;
	return parse_task(line, task_end, out) && parse_rest(at, out);
}

static bool parse_latency(const char *line, const char *limit, struct line_header *out)
{
	struct line_header header;

	for (const char *at = line + 1; at < limit; at++) {
		if (is_blank(at[-1]) && is_digit(*at) && parse_at(line, at, at, '\0', &header) &&
		    *header.task_end == '-') {
			*out = header;
			return true;
		}
	}
	return false;
}

bool header_parse(const char *line, const char *end, struct line_header *out)
{
	const char *limit = MIN(end, line + MAX_TASK_COLUMNS);

	for (const char *at = line; (at = memchr(at, '[', limit - at)); at++) {
		if (!parse_at(line, at, at + 1, ']', out))
			continue;
		/* A name can look like a header: in the fields of an earlier one, or before a
		 * later. */
		if (UNLIKELY(at - line > USUAL_TASK_COLUMNS))
			parse_latency(line, at, out);
		const char *name_end = out->name + out->name_size;
		if (LIKELY(name_end - line > 2 * EVENT_NAME_SIZE) ||
		    name_end - scan_blanks(line) > EVENT_NAME_SIZE ||
		    !memchr(at + 1, '[', limit - at - 1))
			return true;
	}
	return parse_latency(line, limit, out);
}
