#include "collect/bpf/file_tally.h"

#include <xxhash.h>

/* Names that were not in use lately come at 1,000 a second, after a burst of 100,000. */
#define NEW_NAME_NS NS_PER_MS
#define MAX_DEBT_NS (100 * NS_PER_S)

enum {
	/* The limits of a tick. Their last quarter is kept for what stands out. */
	MAX_FILES = 1 << 14,
	MAX_NAME_BYTES = 2 << 20,
	MAX_ROWS = 1 << 15,

	HEAVY_BYTES = 256 << 10,
	FEW_ROWS = 32,
};

/* So a process that goes through a million files hides neither a big one nor its neighbours'. */
static bool stands_out(const struct file_tally *tally, const struct resource *process,
		       const struct file_counts *counts)
{
	return counts->bytes[0] + counts->bytes[1] >= HEAVY_BYTES ||
	       map_get(&tally->rows_by_process, (uintptr_t)process) < FEW_ROWS;
}

static bool has_room(size_t used, size_t limit, bool favoured)
{
	return used < (favoured ? limit : limit / 4 * 3);
}

/* New names are what fills a store, and would push its history out. */
static bool admit(struct file_tally *tally, const struct file_name *name, bool favoured)
{
	if (!has_room(tally->files.count, MAX_FILES, favoured) ||
	    !has_room(tally->names.bytes + tally->mount_points.bytes, MAX_NAME_BYTES, favoured) ||
	    !has_room(tally->rows.count, MAX_ROWS, favoured))
		return false;

	uint64_t hash = XXH3_64bits(name->text, name->size);
	uint16_t *recent = &tally->recent[hash % FILE_RECENT_NAMES];
	uint16_t tag = hash >> 48;
	if (*recent == tag)
		return true;
	if (tally->debt_ns < MAX_DEBT_NS)
		tally->debt_ns += NEW_NAME_NS;
	else if (!favoured)
		return false;
	*recent = tag;
	return true;
}

static struct resource *new_resource(struct file_tally *tally, const char *name,
				     struct resource *parent)
{
	struct resource *resource = arena_alloc(&tally->arena, sizeof(*resource));

	if (resource)
		*resource = (struct resource){.parent = parent, .texts[TEXT_NAME] = name};
	return resource;
}

static struct resource *get_mount(struct file_tally *tally, const struct file_name *name)
{
	int64_t number = intern_add(&tally->mount_points, name->text, name->mount_size);
	if (number < 0 || vector_extend(&tally->mounts, number + 1) < 0)
		return NULL;

	struct resource **mount = &tally->mounts.items[number];
	return *mount = *mount
				?: new_resource(tally, tally->mount_points.list.items[number].bytes,
						NULL);
}

/* NULL if memory ran out. */
static struct resource *get_file(struct file_tally *tally, const struct file_name *name,
				 bool favoured)
{
	size_t size = sizeof(*name) + name->size;
	int64_t number = intern_find(&tally->names, name, size);

	if (number >= 0)
		return tally->files.items[number];
	if (!admit(tally, name, favoured))
		return &resource_other;

	struct resource *mount = name->mount_size ? get_mount(tally, name) : NULL;
	if ((name->mount_size && !mount) || (number = intern_add(&tally->names, name, size)) < 0 ||
	    vector_extend(&tally->files, number + 1) < 0)
		return NULL;
	name = (const struct file_name *)tally->names.list.items[number].bytes;
	return tally->files.items[number] = new_resource(tally, name->text, mount);
}

/* The processes are bounded elsewhere, so each may have its nameless rows. */
int file_tally_add_nameless(struct file_tally *tally, struct resource *process,
			    struct resource *file, const struct file_counts *counts)
{
	const void *pair[] = {process, file};
	int64_t number = intern_add(&tally->pairs, pair, sizeof(pair));

	if (number < 0)
		return -ENOMEM;
	if ((size_t)number == tally->rows.count) {
		uint64_t rows = map_get(&tally->rows_by_process, (uintptr_t)process);
		TRY(map_put(&tally->rows_by_process, (uintptr_t)process, rows + 1));
		TRY(vector_push(&tally->rows,
				(struct file_row){.tuple = {.from = process, .to = file}}));
	}
	struct file_row *row = &tally->rows.items[number];
	for (size_t way = 0; way < COUNT_OF(counts->bytes); way++) {
		row->counts.bytes[way] += counts->bytes[way];
		row->counts.calls[way] += counts->calls[way];
	}
	return 0;
}

int file_tally_add(struct file_tally *tally, struct resource *process, const struct file_name *name,
		   const struct file_counts *counts)
{
	bool favoured = stands_out(tally, process, counts);
	struct resource *file = get_file(tally, name, favoured);
	const void *pair[] = {process, file};

	if (!file)
		return -ENOMEM;
	if (!has_room(tally->rows.count, MAX_ROWS, favoured) &&
	    intern_find(&tally->pairs, pair, sizeof(pair)) < 0)
		file = &resource_other;
	return file_tally_add_nameless(tally, process, file, counts);
}

void file_tally_write(struct file_tally *tally, struct collection *into, struct span tick)
{
	static const unsigned bytes[] = {METRIC_FILE_READ_BYTES, METRIC_FILE_WRITE_BYTES};
	static const unsigned calls[] = {METRIC_FILE_READS, METRIC_FILE_WRITES};

	VECTOR_EACH(row, &tally->rows) {
		for (size_t way = 0; way < COUNT_OF(bytes); way++) {
			sink_add(into->sink, bytes[way], &row->tuple, into->tick_start_ns,
				 row->counts.bytes[way]);
			sink_add(into->sink, calls[way], &row->tuple, into->tick_start_ns,
				 row->counts.calls[way]);
		}
	}
	tally->debt_ns -= MIN(tally->debt_ns, span_length(tick));
	file_tally_free(tally);
}

void file_tally_free(struct file_tally *tally)
{
	intern_free(&tally->names);
	vector_free(&tally->files);
	intern_free(&tally->mount_points);
	vector_free(&tally->mounts);
	intern_free(&tally->pairs);
	vector_free(&tally->rows);
	map_free(&tally->rows_by_process);
	arena_free(&tally->arena);
}
