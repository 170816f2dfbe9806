/* The layouts are those of trace-cmd.dat.v6(5) and trace-cmd.dat.v7(5). */
#include "import/tracedat/container.h"

#include <inttypes.h>
#include <stdio.h>
#include <zlib.h>

#include "import/spool.h"

/* An option that points to a section has the section's number. */
enum option {
	OPTION_DONE = 0,
	OPTION_DATE = 1,
	OPTION_BUFFER = 3,
	OPTION_CLOCK = 4,
	OPTION_UNAME = 5,
	OPTION_OFFSET = 7,
	OPTION_TSC_TO_NS = 14,
	OPTION_PAGE_HEADER = 16,
	OPTION_FORMATS = 18,
	OPTION_NAMES = 21,
};

enum {
	SECTION_OPTIONS = 0,
	SECTION_COMPRESSED = 1,
	MAX_INSTANCES = 256,
	MAX_OPTION_SECTIONS = 256,
};

struct parser {
	struct container *container;
	struct error *err;
	bool swap;
	bool has_clock;		    /* Version 6: a clock's name follows each table of CPUs. */
	VECTOR(uint64_t) instances; /* Version 6: the offsets of their tables. */
	uint64_t section_at[OPTION_NAMES + 1]; /* Version 7. */
	struct buffer unpacked;
};

static void parser_free(struct parser *parser)
{
	vector_free(&parser->instances);
	buffer_free(&parser->unpacked);
}

static uint64_t offset_of(const struct parser *parser, const uint8_t *at)
{
	return at - parser->container->import->file.bytes;
}

int container_check(const struct container *container, int code, const char *what, uint64_t offset,
		    struct error *err)
{
	switch (code) {
	case -ENOMEM:
		return error_memory(err);
	case -E2BIG:
		return error_set(err, code,
				 "offset %" PRIu64 ": more than %d instances or %d buffers", offset,
				 MAX_INSTANCES, CONTAINER_MAX_RINGS);
	case -EFBIG:
		return error_set(
			err, code,
			"offset %" PRIu64
			": it unpacks to more than %d times its size, or to %d MiB at a time",
			offset, SPOOL_MAX_RATIO, CONTAINER_MAX_HELD_BYTES >> 20);
	case -EBADMSG:
		return error_set(err, code,
				 "offset %" PRIu64
				 " (the file ends at %zu): %s is damaged or cut short",
				 offset, container->import->file.size, what);
	}
	return code;
}

static int check(struct parser *parser, int code, const char *what, uint64_t offset)
{
	return container_check(parser->container, code, what, offset, parser->err);
}

int container_unpack(struct container *container, struct cursor *in, struct buffer *out)
{
	bool swap = container->preamble.formats.swap;
	uint32_t packed_size = take_number(in, 4, swap);
	uint32_t size = take_number(in, 4, swap);
	const uint8_t *packed = cursor_take(in, packed_size);

	out->bytes.count = 0;
	if (in->failed || size > CONTAINER_MAX_BLOCK_BYTES)
		return -EBADMSG;
	if (size > container->allowance || container->held > CONTAINER_MAX_HELD_BYTES)
		return -EFBIG;
	container->allowance -= size;
	container->held -= out->bytes.capacity;
	uint8_t *room = buffer_room(out, size);
	container->held += out->bytes.capacity;
	if (!room)
		return -ENOMEM;

	uLongf got = size;
	if (container->zstd)
		got = ZSTD_decompressDCtx(container->zstd, room, size, packed, packed_size);
	else if (uncompress(room, &got, packed, packed_size) != Z_OK)
		return -EBADMSG;
	if (got != size)
		return -EBADMSG;
	out->bytes.count = size;
	return 0;
}

/* Lines of "TID NAME", for threads that no event names. */
static int send_names(struct parser *parser, struct cursor *in)
{
	struct cursor lines = take_counted(in, 8, parser->swap);

	while (cursor_left(&lines)) {
		char line[64], *name;
		copy_text(line, sizeof(line), take_line(&lines));

		struct event event = event_blank(EVENT_THREAD, 0, 0);
		event.task.tid = strtol(line, &name, 10);
		if (event.task.tid <= 0 || *name++ != ' ' || !strcmp(name, "<...>"))
			continue;
		memcpy(event.task.name.bytes, name, strnlen(name, EVENT_NAME_SIZE));
		TRY(feed_send(&parser->container->import->feed, &event));
	}
	return in->failed ? -EBADMSG : 0;
}

/* Adds an instance's CPUs. `shared` holds what they have in common. */
static int read_cpu_table(struct parser *parser, struct cursor *in, uint32_t count, bool numbered,
			  struct ring_extent shared)
{
	struct container *container = parser->container;
	size_t before = container->rings.count;

	for (uint32_t i = 0; i < count; i++) {
		struct ring_extent ring = shared;
		ring.cpu = numbered ? take_number(in, 4, parser->swap) : i;
		ring.offset = take_number(in, 8, parser->swap);
		ring.size = take_number(in, 8, parser->swap);
		if (in->failed || ring.cpu >= EVENT_MAX_CPUS)
			return -EBADMSG;
		if (container->rings.count == CONTAINER_MAX_RINGS)
			return -E2BIG;
		if (ring.size)
			TRY(vector_push(&container->rings, ring));
	}
	container->instance_count += container->rings.count > before;
	return 0;
}

/* Options that mean the same in both versions. */
static int read_option(struct parser *parser, unsigned id, struct cursor in)
{
	struct container *container = parser->container;
	struct trace_facts *facts = &container->import->facts;
	char text[512];

	copy_text(text, sizeof(text), in);
	switch (id) {
	case OPTION_DATE:
		container->offset_ns += strtoull(text, NULL, 0) * NS_PER_US;
		facts->has_wall_clock = true;
		break;
	case OPTION_OFFSET:
		container->offset_ns += strtoull(text, NULL, 0);
		break;
	case OPTION_UNAME:
		sscanf(text, "%*s %255s %63s %31s", facts->host, facts->release, facts->machine);
		break;
	case OPTION_TSC_TO_NS:
		container->multiplier = take_number(&in, 4, parser->swap);
		container->shift = take_number(&in, 4, parser->swap);
		return in.failed || container->shift > 63 ? -EBADMSG : 0;
	}
	return 0;
}

static int read_options_v6(struct parser *parser, struct cursor *in)
{
	for (unsigned id; (id = take_number(in, 2, parser->swap)) != OPTION_DONE;) {
		struct cursor option = take_counted(in, 4, parser->swap);
		parser->has_clock |= id == OPTION_CLOCK;
		TRY(read_option(parser, id, option));
		if (id != OPTION_BUFFER)
			continue;
		if (parser->instances.count == MAX_INSTANCES)
			return -E2BIG;
		TRY(vector_push(&parser->instances, take_number(&option, 8, parser->swap)));
	}
	return in->failed ? -EBADMSG : 0;
}

static int read_instance_v6(struct parser *parser, struct cursor in, uint32_t cpu_count)
{
	struct ring_extent shared = {.page_size = parser->container->preamble.page.size};

	if (!take_word(&in, "flyrecord"))
		return -EBADMSG;
	struct cursor table = take_part(&in, (uint64_t)cpu_count * 16);
	if (parser->has_clock) {
		char choices[256];
		copy_text(choices, sizeof(choices), take_counted(&in, 8, parser->swap));
		sscanf(strchrnul(choices, '['), "[%15[^]]", shared.clock);
	}
	return read_cpu_table(parser, &table, cpu_count, false, shared);
}

static int read_v6(struct parser *parser, struct cursor *in)
{
	struct preamble *preamble = &parser->container->preamble;

	int rc = preamble_read_rest(preamble, in);
	TRY(check(parser, rc, "a tracepoint's format", offset_of(parser, preamble->reached)));

	uint64_t offset = offset_of(parser, in->at);
	take_counted(in, 4, parser->swap); /* The kernel's symbols. */
	take_counted(in, 4, parser->swap); /* Formats for trace_printk(). */
	TRY(check(parser, send_names(parser, in), "the table of symbols and names", offset));

	offset = offset_of(parser, in->at);
	uint32_t cpu_count = take_number(in, 4, parser->swap);
	if (take_word(in, "options  "))
		TRY(check(parser, read_options_v6(parser, in), "the list of options", offset));
	if (take_word(in, "latency  "))
		return 0;

	offset = offset_of(parser, in->at);
	TRY(check(parser, read_instance_v6(parser, *in, cpu_count), "the table of CPUs", offset));
	VECTOR_EACH(instance, &parser->instances) {
		rc = read_instance_v6(parser, container_from(parser->container, *instance),
				      cpu_count);
		if (rc == -EBADMSG)
			import_damaged(parser->container->import, NULL, *instance,
				       "an instance's table of CPUs is damaged or missing");
		else
			TRY(check(parser, rc, "an instance", *instance));
	}
	return 0;
}

/* Takes a section's header. Gives whether it is compressed, or -EBADMSG. */
static int enter_section(const struct parser *parser, struct cursor *in, unsigned id)
{
	unsigned found = take_number(in, 2, parser->swap);
	unsigned flags = take_number(in, 2, parser->swap);

	cursor_take(in, 4); /* Its description. */
	return in->failed || found != id ? -EBADMSG : (int)(flags & SECTION_COMPRESSED);
}

/* The content is valid until the next call. */
static int read_section(struct parser *parser, unsigned id, uint64_t offset, struct cursor *content)
{
	struct cursor in = container_from(parser->container, offset);
	int compressed = enter_section(parser, &in, id);

	*content = take_counted(&in, 8, parser->swap);
	if (compressed < 0 || in.failed)
		return -EBADMSG;
	if (compressed) {
		TRY(container_unpack(parser->container, content, &parser->unpacked));
		*content = cursor_over(parser->unpacked.bytes.items, parser->unpacked.bytes.count);
	}
	return 0;
}

static int read_instance_v7(struct parser *parser, struct cursor *in)
{
	struct cursor section = container_from(parser->container, take_number(in, 8, parser->swap));
	int compressed = enter_section(parser, &section, OPTION_BUFFER);
	struct ring_extent shared = {.compressed = compressed};

	cursor_text(in); /* Its name. */
	snprintf(shared.clock, sizeof(shared.clock), "%s", cursor_text(in));
	shared.page_size = take_number(in, 4, parser->swap);
	uint32_t cpu_count = take_number(in, 4, parser->swap);
	if (in->failed || (compressed < 0 && cpu_count))
		return -EBADMSG;
	return read_cpu_table(parser, in, cpu_count, true, shared);
}

/* Replaces `offset` with that of the next list, or with 0. */
static int read_options_v7(struct parser *parser, uint64_t *offset)
{
	struct cursor in;

	TRY(read_section(parser, SECTION_OPTIONS, *offset, &in));
	for (;;) {
		unsigned id = take_number(&in, 2, parser->swap);
		struct cursor option = take_counted(&in, 4, parser->swap);
		if (id == OPTION_DONE) {
			*offset = take_number(&option, 8, parser->swap);
			return option.failed ? -EBADMSG : 0;
		}
		if (id == OPTION_BUFFER)
			TRY(read_instance_v7(parser, &option));
		else if (id >= OPTION_PAGE_HEADER && id <= OPTION_NAMES)
			parser->section_at[id] = take_number(&option, 8, parser->swap);
		else
			TRY(read_option(parser, id, option));
	}
}

static int read_described(struct parser *parser, enum option id, const char *what)
{
	struct preamble *preamble = &parser->container->preamble;
	struct cursor in;

	if (!parser->section_at[id])
		return 0;
	int rc = read_section(parser, id, parser->section_at[id], &in);
	if (rc == 0)
		rc = id == OPTION_PAGE_HEADER ? preamble_read_page(preamble, &in)
		     : id == OPTION_FORMATS   ? preamble_read_formats(preamble, &in)
					      : send_names(parser, &in);
	return check(parser, rc, what, parser->section_at[id]);
}

static int read_v7(struct parser *parser, struct cursor *in)
{
	uint64_t offset = offset_of(parser, in->at);
	const char *compression = cursor_text(in);

	cursor_text(in); /* Its version. */
	uint64_t next = take_number(in, 8, parser->swap);
	TRY(check(parser, next ? 0 : -EBADMSG, "the header", offset));
	if (!strcmp(compression, "zstd")) {
		if (!(parser->container->zstd = ZSTD_createDCtx()))
			return error_memory(parser->err);
	} else if (strcmp(compression, "zlib") != 0 && strcmp(compression, "none") != 0) {
		return error_set(parser->err, -ENOTSUP,
				 "offset %" PRIu64 ": the compression is neither zstd nor zlib",
				 offset);
	}

	for (unsigned count = 0; (offset = next); count++) {
		int rc = count < MAX_OPTION_SECTIONS ? read_options_v7(parser, &next) : -EBADMSG;
		TRY(check(parser, rc, "the list of options", offset));
	}
	TRY(read_described(parser, OPTION_PAGE_HEADER, "the description of pages"));
	TRY(read_described(parser, OPTION_FORMATS, "a tracepoint's format"));
	return read_described(parser, OPTION_NAMES, "the table of names");
}

int container_open(struct container *container, struct import *import, struct error *err)
{
	*container = (struct container){.import = import,
					.allowance = spool_allowance(import->file.size)};
	CLEANUP(parser_free) struct parser parser = {.container = container, .err = err};
	struct preamble *preamble = &container->preamble;
	struct cursor in = container_from(container, 0);

	TRY(check(&parser, preamble_read_start(preamble, &in), "the header", 0));
	parser.swap = preamble->formats.swap;
	if (!strcmp(preamble->version, "6"))
		return read_v6(&parser, &in);
	if (!strcmp(preamble->version, "7"))
		return read_v7(&parser, &in);
	return error_set(err, -ENOTSUP, "offset %" PRIu64 ": the version is neither 6 nor 7",
			 offset_of(&parser, (const uint8_t *)preamble->version));
}

void container_close(struct container *container)
{
	raw_formats_free(&container->preamble.formats);
	vector_free(&container->rings);
	ZSTD_freeDCtx(container->zstd);
}
