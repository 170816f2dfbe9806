#include "import/text/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/map.h"
#include "import/inflow.h"
#include "import/text/header.h"
#include "import/text/payload.h"

enum {
	MAX_LINE = 1 << 16,
	BUFFER_BYTES = 4 * MAX_LINE,
	MAX_EVENT_NAME = 96,
	MAX_EVENT_NAMES = 1 << 14,
	MAX_BROKEN_LINES = 2 * (EVENT_NAME_SIZE - 1),
	NAMED_SLOTS = 1 << 14,
};

/* A CPU's clock may step back a little. More than this is another trace, or damage. */
#define MAX_STEP_BACK_NS NS_PER_S

enum listing {
	LISTING_NONE,
	LISTING_PROCESSES,
	LISTING_THREADS,
};

struct reader {
	struct import *import;
	struct inflow *inflow;
	struct map formats; /* By the hash of the name and the line's form. */
	struct arena arena;
	struct payload_format ignored;

	uint64_t offset; /* Of the buffer's start. */
	uint64_t line;
	char *at;
	char *filled;
	const char *zero; /* The next NUL, which no line of a trace holds, or else `filled`. */
	bool ended;
	bool html;
	enum listing listing;

	uint64_t events;
	bool in_message; /* The last event's text may go on over more lines. */
	int64_t time_ns;
	unsigned cpu;
	unsigned cpu_count;
	bool active[EVENT_MAX_CPUS]; /* Has had events since the last damage. */
	int64_t cpu_times_ns[EVENT_MAX_CPUS];
	int32_t named[NAMED_SLOTS];
	char buffer[BUFFER_BYTES + SCAN_SLACK];
};

static bool is_html(const char *text, size_t size)
{
	size = MIN(size, 1024);
	return memmem(text, size, "<html", 5) || memmem(text, size, "<!DOCTYPE ", 10) ||
	       memmem(text, size, "<!doctype ", 10) || memmem(text, size, "<script", 7);
}

static bool probe(const uint8_t *head, size_t size)
{
	char line[256 + SCAN_SLACK] = "";
	struct line_header header;

	if (size >= 2 && memcmp(head, "{\"", 2) == 0)
		return false;
	for (const uint8_t *at = head, *end; at < head + size; at = end + 1) {
		end = memchr(at, '\n', head + size - at) ?: head + size;
		size_t length = MIN((size_t)(end - at), sizeof(line) - SCAN_SLACK);
		memcpy(line, at, length);
		line[length] = '\0';
		if (scan_literal(line, "# tracer: ") || header_parse(line, line + length, &header))
			return true;
	}
	return is_html((const char *)head, size);
}

static void find_zero(struct reader *reader, const char *from)
{
	reader->zero = memchr(from, '\0', reader->filled - from) ?: reader->filled;
}

/* Keeps a longest line's worth of text ahead, unless the input ends first. */
static int refill(struct reader *reader, struct error *err)
{
	size_t left = reader->filled - reader->at;

	reader->offset += reader->at - reader->buffer;
	reader->at = memmove(reader->buffer, reader->at, left);
	reader->filled = reader->buffer + left;
	while (!reader->ended && reader->filled - reader->at < 2 * MAX_LINE) {
		ssize_t got = inflow_read(reader->inflow, reader->filled,
					  reader->buffer + BUFFER_BYTES - reader->filled, err);
		TRY(got);
		reader->filled += got;
		reader->ended = got == 0;
	}
	memset(reader->filled, '\n', SCAN_SLACK);
	find_zero(reader, reader->at);
	reader->import->done = inflow_offset(reader->inflow);
	return 0;
}

static uint64_t line_offset(const struct reader *reader)
{
	return reader->offset + (reader->at - reader->buffer);
}

static int send_loss(struct reader *reader, unsigned cpu, int64_t count, uint32_t types)
{
	struct event event = event_blank(EVENT_LOST, reader->time_ns, cpu);

	event.lost.count = count;
	event.lost.types = types;
	return feed_send(&reader->import->feed, &event);
}

static bool has_control(const char *at, const char *end)
{
	while (at < end && ((unsigned char)*at >= ' ' || *at == '\t' || *at == '\r'))
		at++;
	return at < end;
}

/* Later lines stand on their own, so reading goes on. `types` is what this one may have been. */
static int skip_damaged(struct reader *reader, const char *end, uint32_t types)
{
	if (end == reader->filled && reader->ended) {
		import_damaged(reader->import, NULL, line_offset(reader),
			       "line %" PRIu64 " is cut short", reader->line);
		return 0;
	}
	import_skipped(reader->import, line_offset(reader),
		       "line %" PRIu64 " is damaged, or in no known form", reader->line);
	if (!has_control(reader->at, end))
		return send_loss(reader, reader->cpu, 1, types);

	/* Bytes that are not text may have taken the place of any number of lines. */
	for (unsigned cpu = 0; cpu < reader->cpu_count; cpu++) {
		if (reader->active[cpu])
			TRY(send_loss(reader, cpu, EVENT_UNKNOWN, UINT32_MAX));
		reader->active[cpu] = false;
	}
	return 0;
}

static void read_fact(const char *at, const char *end, const char *label, char *out, size_t size)
{
	if ((at = scan_literal(at, label)) && at <= end)
		snprintf(out, size, "%.*s", (int)(end - at - (end[-1] == '\r')), at);
}

static int read_comment(struct reader *reader, const char *at, const char *end)
{
	struct trace_facts *facts = &reader->import->facts;
	uint64_t kept, written;

	read_fact(at, end, "# hostname : ", facts->host, sizeof(facts->host));
	read_fact(at, end, "# arch : ", facts->machine, sizeof(facts->machine));
	/* What the ring buffer overwrote came before each CPU's first line. */
	if ((at = scan_literal(at, "# entries-in-buffer/entries-written: ")) &&
	    (at = scan_digits(at, &kept)) && *at == '/' && scan_digits(at + 1, &written) &&
	    written > kept)
		return send_loss(reader, reader->cpu, written - kept, 0);
	return 0;
}

/* "CPU:3 [LOST 12 EVENTS]" from the kernel, and "CPU:3 [12 EVENTS DROPPED]" from trace-cmd. */
static bool parse_loss(const char *line, const char *end, uint64_t *cpu, uint64_t *count)
{
	const char *at = memmem(line, MIN(end - line, 64), "CPU:", 4);

	if (!at || !(at = scan_digits(at + 4, cpu)) || !(at = scan_literal(at, " [")))
		return false;
	at = scan_literal(at, "LOST ") ?: at;
	return scan_literal(scan_blanks(scan_digits(at, count) ?: at), "EVENTS") &&
	       *cpu < EVENT_MAX_CPUS;
}

static const char *next_column(const char *at)
{
	while ((unsigned char)*at > ' ')
		at++;
	return scan_blanks(at);
}

/*
 * systrace puts two listings from ps before the events: "USER PID PPID VSZ RSS WCHAN PC S NAME" and
 * "USER PID TID CMD".
 */
static int read_listing(struct reader *reader, const char *line, const char *end)
{
	struct event event = event_blank(EVENT_THREAD, 0, 0);
	const char *second = next_column(line);
	const char *third = next_column(second);
	const char *name = next_column(third);
	uint64_t pid, tid;

	if (scan_literal(line, "USER ") && scan_literal(second, "PID "))
		reader->listing = scan_literal(third, "TID ") ? LISTING_THREADS : LISTING_PROCESSES;
	else if (memchr(line, '<', end - line) && !is_digit(*second))
		reader->listing = LISTING_NONE;
	if (!reader->listing || !scan_digits(second, &pid) || !scan_digits(third, &tid))
		return 0;

	event.task.pid = pid;
	event.task.tid = reader->listing == LISTING_THREADS ? tid : pid;
	if (reader->listing == LISTING_THREADS) {
		memcpy(event.task.name.bytes, name,
		       MIN(strcspn(name, "\r\n"), EVENT_NAME_SIZE - 1));
	} else {
		for (int column = 3; column < 8; column++)
			name = next_column(name);
		/* Kernel threads are in brackets. */
		event.text_size = *name == '[' ? 0 : MIN(strcspn(name, " \r\n"), EVENT_MAX_TEXT);
		event.text = event.text_size ? name : NULL;
	}
	return feed_send(&reader->import->feed, &event);
}

static int read_other_line(struct reader *reader, const char *line, const char *end)
{
	const char *text = scan_blanks(line);
	uint64_t cpu, count;

	if (*text == '#')
		return read_comment(reader, text, end);
	if (parse_loss(line, end, &cpu, &count))
		return send_loss(reader, cpu, count, UINT32_MAX);
	if (reader->html)
		return read_listing(reader, text, end);
	if (text == end || *text == '\r' || !reader->events)
		return 0;
	/* Stack traces, messages of several lines, and the first part of a name with a newline. */
	bool expected = *line == '\t' || scan_literal(text, "=> ") || reader->in_message ||
			end - text < EVENT_NAME_SIZE;
	return expected && end < reader->filled && !has_control(line, end)
		       ? 0
		       : skip_damaged(reader, end, 0);
}

static struct payload_format *new_format(struct reader *reader, const struct line_header *header,
					 uint64_t key)
{
	struct payload_format format;
	char name[MAX_EVENT_NAME + 16];
	const char *call = header->form != LINE_PLAIN ? scan_literal(header->name, "sys_") : NULL;
	const char *prefix = !call			       ? ""
			     : header->form == LINE_CALL_ENTRY ? "sys_enter_"
							       : "sys_exit_";
	const char *start = call ?: header->name;

	if (header->name_size > MAX_EVENT_NAME)
		return &reader->ignored;
	snprintf(name, sizeof(name), "%s%.*s", prefix,
		 (int)(header->name + header->name_size - start), start);
	/* The function tracer prints "sys_read <-do_syscall_64". */
	bool is_event = call || header->name[header->name_size] == ':';
	int known = is_event ? payload_compile(name, &reader->arena, &format) : 0;
	struct payload_format *kept =
		known > 0 ? arena_alloc(&reader->arena, sizeof(format)) : &reader->ignored;
	if (known < 0 || !kept)
		return NULL;
	if (known)
		*kept = format;
	return map_put(&reader->formats, key, (uintptr_t)kept) < 0 ? NULL : kept;
}

static struct payload_format *find_format(struct reader *reader, const struct line_header *header)
{
	uint64_t key = XXH3_64bits(header->name, header->name_size + 1) + header->form;
	struct payload_format *format = map_get_pointer(&reader->formats, key);

	if (UNLIKELY(!format) && reader->formats.count >= MAX_EVENT_NAMES) {
		map_clear(&reader->formats);
		arena_free(&reader->arena);
	}
	return format ?: new_format(reader, header, key);
}

/* The name that begins a line is the last that the thread had, so other events outrank it. */
static int send_thread(struct reader *reader, const struct line_header *header)
{
	struct event event = event_blank(EVENT_THREAD, 0, 0);
	const char *name = scan_blanks(reader->at);
	ptrdiff_t size = header->task_end - name;

	reader->named[header->tid % NAMED_SLOTS] = header->tid;
	event.task.tid = header->tid;
	event.task.pid = header->pid;
	/* Unknown names are <...>, <123> or :123. */
	if (size > 0 && size < EVENT_NAME_SIZE && !(*name == '<' && name[size - 1] == '>') &&
	    !(*name == ':' && is_digit(name[1])))
		memcpy(event.task.name.bytes, name, size);
	return feed_send(&reader->import->feed, &event);
}

/* A newline in a name breaks the line. On success, moves `*end` to the end of its last part. */
static bool parse_broken(struct reader *reader, struct payload_format *format, const char *payload,
			 char **end, struct event *event)
{
	struct line_header header;
	char *last = *end;

	for (int lines = 1; lines <= MAX_BROKEN_LINES && last + 1 < reader->filled; lines++) {
		char *next = last + 1;
		last = rawmemchr(next, '\n');
		if (last - payload > EVENT_MAX_TEXT || header_parse(next, last, &header))
			break;
		if (payload_parse(format, payload, last, event)) {
			reader->line += lines;
			*end = last;
			return true;
		}
	}
	return false;
}

static int read_event(struct reader *reader, const struct line_header *header, char **end,
		      struct error *err)
{
	struct feed *feed = &reader->import->feed;
	struct payload_format *format = find_format(reader, header);
	uint64_t count;

	if (UNLIKELY(!format))
		return error_memory(err);
	if (header->tid > 0 && UNLIKELY(reader->named[header->tid % NAMED_SLOTS] != header->tid))
		TRY(send_thread(reader, header));
	reader->events++;
	reader->time_ns = reader->cpu_times_ns[header->cpu] = header->time_ns;
	reader->cpu = header->cpu;
	reader->cpu_count = MAX(reader->cpu_count, header->cpu + 1);
	reader->active[header->cpu] = true;
	reader->in_message = format == &reader->ignored;

	struct event *event = feed_slot(feed);
	*event = format->tracepoint.blank;
	event->time_ns = header->time_ns;
	event->cpu = header->cpu;
	event->tid = header->tid;
	event->pid = header->pid;
	if (reader->in_message) {
		const char *lost = scan_literal(header->name, "PERF_RECORD_LOST lost ");
		return lost && scan_digits(lost, &count)
			       ? send_loss(reader, header->cpu, count, UINT32_MAX)
			       : feed_commit(feed);
	}
	/* A call's line ends in a number, which shows no sign of being cut. */
	bool cut = *end == reader->filled &&
		   (event->type == EVENT_CALL_EXIT || event->type == EVENT_CALL_ENTRY);
	if (!cut && (LIKELY(payload_parse(format, header->payload, *end, event)) ||
		     parse_broken(reader, format, header->payload, end, event)))
		return feed_commit(feed);
	return skip_damaged(reader, *end, 1U << event->type);
}

static int read_lines(struct reader *reader, struct error *err)
{
	for (bool overlong = false;;) {
		if (UNLIKELY(reader->filled - reader->at <= MAX_LINE) && !reader->ended)
			TRY(refill(reader, err));
		if (reader->at >= reader->filled)
			return 0;

		struct line_header header;
		char *end = rawmemchr(reader->at, '\n');
		bool continued = overlong;
		overlong = end == reader->filled && !reader->ended;
		reader->line += !continued;
		if (UNLIKELY(continued || end - reader->at > MAX_LINE)) {
			if (!continued && !reader->html && reader->events)
				TRY(skip_damaged(reader, end, 0));
		} else if (UNLIKELY(reader->zero < end) && reader->events && !reader->html) {
			TRY(skip_damaged(reader, end, 0));
		} else if (UNLIKELY(*reader->at == '#' ||
				    !header_parse(reader->at, end, &header))) {
			TRY(read_other_line(reader, reader->at, end));
		} else if (UNLIKELY(header.unitless)) {
			if (!reader->events)
				return error_set(err, -EBADMSG,
						 "offset %" PRIu64 ": the time on line %" PRIu64
						 " has no unit: record with a trace_clock such as "
						 "local, mono or boot",
						 line_offset(reader), reader->line);
			TRY(skip_damaged(reader, end, 0));
		} else if (UNLIKELY(header.time_ns <
				    reader->cpu_times_ns[header.cpu] - MAX_STEP_BACK_NS)) {
			import_damaged(reader->import, NULL, line_offset(reader),
				       "time runs backwards on line %" PRIu64, reader->line);
			return 0;
		} else {
			TRY(read_event(reader, &header, &end, err));
		}
		reader->at = MIN(end + 1, reader->filled);
		if (UNLIKELY(reader->zero < reader->at))
			find_zero(reader, reader->at);
	}
}

static int read_stream(struct import *import, struct inflow *inflow, struct error *err)
{
	CLEANUP(mem_free) struct reader *reader = calloc(1, sizeof(*reader));
	if (!reader)
		return error_memory(err);

	reader->import = import;
	reader->inflow = inflow;
	reader->ignored.tracepoint.blank = event_blank(EVENT_MARK, 0, 0);
	reader->at = reader->filled = reader->buffer;
	TRY(refill(reader, err));
	reader->at += scan_literal(reader->at, "\xef\xbb\xbf") ? 3 : 0;
	reader->html = *reader->at != '#' && is_html(reader->at, reader->filled - reader->at);

	size_t size = reader->filled - reader->at;
	if (memchr(reader->at, '\r', size) && !memchr(reader->at, '\n', size))
		return error_set(err, -EBADMSG,
				 "its lines end in carriage returns alone: pipe it in through `tr "
				 "'\\r' '\\n'`");

	int status = read_lines(reader, err);
	map_free(&reader->formats);
	arena_free(&reader->arena);
	if (status == 0 && !reader->events && !inflow_damage(inflow))
		return error_set(err, -EBADMSG,
				 "none of its %" PRIu64 " lines, up to offset %" PRIu64
				 ", is a trace event",
				 reader->line, line_offset(reader));
	return status;
}

static int read_bytes(struct import *import, struct error *err)
{
	CLEANUP(inflow_drop) struct inflow *inflow = NULL;

	TRY(inflow_open(-1, import->file, NULL, &inflow, err));
	return read_stream(import, inflow, err);
}

const struct importer text_importer = {
	.name = "ftrace text",
	.probe = probe,
	.read = read_bytes,
	.read_stream = read_stream,
};
