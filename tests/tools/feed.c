/*
 * Writes a stream from a script on standard input, for tests/streams.py. Fields are separated by
 * tabs. A text is in hex, or "-" for NULL. Ending without "finish" is like a crash.
 */
#include <stdio.h>

#include "base/arena.h"
#include "store/writer.h"

enum { MOST_RESOURCES = 1 << 20 };

static struct schema schema;
static struct resource *resources;
static struct store_writer *writer;
static struct arena arena;
static char *rest;

static const char *word(void)
{
	return rest ? strsep(&rest, "\t\n") : "";
}

static int64_t number(void)
{
	const char *text = word();

	return *text == '-' ? strtoll(text, NULL, 10) : (int64_t)strtoull(text, NULL, 10);
}

static const char *text(void)
{
	const char *hex = word();
	char *bytes = arena_alloc(&arena, strlen(hex) / 2 + 1);

	for (size_t i = 0; hex[2 * i] && hex[2 * i + 1]; i++)
		bytes[i] = (char)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
	return *hex == '-' ? NULL : bytes;
}

static unsigned kind(void)
{
	const char *name = text();
	unsigned index = 0;

	while (index < schema.kind_count && strcmp(schema.kinds[index].name, name) != 0)
		index++;
	return index;
}

/* 0 is nobody, and 1 is (other). */
static struct resource *resource(void)
{
	int64_t id = number();

	return id == 0 ? NULL : id == 1 ? &resource_other : &resources[id % MOST_RESOURCES];
}

static int define(const char *command, struct error *err)
{
	const char *name = text();

	if (strcmp(command, "kind") == 0)
		return schema_add_kind(&schema, &(struct kind_def){name, kind()}, err);
	if (strcmp(command, "dimension") == 0)
		return schema_add_dimension(&schema, &(struct dimension_def){name, kind()}, err);
	struct metric_def def = {.name = name};
	def.type = number();
	def.unit = number();
	def.from = kind();
	def.to = kind();
	return schema_add_metric(&schema, &def, err);
}

static void describe(struct sink *sink)
{
	struct origin origin = {.role = number()};

	snprintf(origin.host, sizeof(origin.host), "%s", text());
	snprintf(origin.pool, sizeof(origin.pool), "%s", text());
	snprintf(origin.boot, sizeof(origin.boot), "%s", text());
	origin.has_wall_clock = number();
	origin.wall_offset_ns = number();
	origin.resolution_ns = number();
	origin.owner = number();
	while (rest && *rest)
		origin.ancestors[origin.ancestor_count++] = number();
	sink_describe(sink, &origin);
}

static void add_resource(void)
{
	struct resource *added = resource();

	added->parent = resource();
	added->number = number();
	added->birth = number();
	added->since_ns = number();
	for (size_t i = 0; rest && *rest; i++)
		added->texts[i] = text();
}

static int write_to_sink(const char *command, struct sink *sink, struct error *err)
{
	if (strcmp(command, "origin") == 0) {
		describe(sink);
	} else if (strcmp(command, "resource") == 0) {
		add_resource();
	} else if (strcmp(command, "cover") == 0) {
		int64_t start_ns = number();
		return sink_cover(sink, (struct span){start_ns, number()}, err);
	} else if (strcmp(command, "declare") == 0) {
		sink_declare(sink, schema_find_metric(&schema, word()));
	} else if (strcmp(command, "note") == 0) {
		int metric = schema_find_metric(&schema, word());
		sink_note(sink, metric, text());
	} else {
		struct tuple tuple = {.from = resource()};
		tuple.to = resource();
		int64_t start_ns = number(), extent = number();
		sink_row(sink, schema_find_metric(&schema, command), &tuple, start_ns, extent,
			 number());
	}
	return 0;
}

static int obey(const char *command, struct error *err)
{
	if (strcmp(command, "kind") == 0 || strcmp(command, "dimension") == 0 ||
	    strcmp(command, "metric") == 0)
		return define(command, err);
	if (strcmp(command, "live") == 0)
		return store_writer_open_live(text(), &schema, &writer, err);
	if (strcmp(command, "batch") == 0)
		return store_writer_open_batch(text(), &schema, NULL, &writer, err);
	if (strcmp(command, "finish") == 0)
		return store_writer_finish(writer, err);
	if (strcmp(command, "echo") == 0)
		return puts("done") < 0 || fflush(stdout) ? error_system(err, "echo") : 0;
	return write_to_sink(command, store_writer_sink(writer), err);
}

int main(void)
{
	struct error err;
	char *line = NULL;
	size_t size = 0;
	int rc = 0;

	schema_init(&schema);
	resources = calloc(MOST_RESOURCES, sizeof(*resources));
	while (rc >= 0 && getline(&line, &size, stdin) > 0) {
		rest = line;
		rc = obey(word(), &err);
	}
	if (rc < 0)
		fprintf(stderr, "feed: %s\n", err.text);
	store_writer_drop(&writer);
	free(line);
	return rc < 0;
}
