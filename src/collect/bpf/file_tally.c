#include "collect/bpf/file_tally.h"

enum {
	/* The limits of a tick. Their last quarter is kept for heavy transfers. */
	MAX_FILES = 1 << 14,
	MAX_NAME_BYTES = 2 << 20,
	MAX_ROWS = 1 << 15,
	HEAVY_BYTES = 256 << 10,
};

static bool has_room(size_t used, size_t limit, const struct file_counts *counts)
{
	bool heavy = counts->bytes[0] + counts->bytes[1] >= HEAVY_BYTES;

	return used < (heavy ? limit : limit / 4 * 3);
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
				 const struct file_counts *counts)
{
	size_t size = sizeof(*name) + name->size;
	int64_t number = intern_find(&tally->names, name, size);

	if (number >= 0)
		return tally->files.items[number];
	if (!has_room(tally->files.count, MAX_FILES, counts) ||
	    !has_room(tally->names.bytes + tally->mount_points.bytes, MAX_NAME_BYTES, counts) ||
	    !has_room(tally->rows.count, MAX_ROWS, counts))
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

	if (number < 0 || vector_extend(&tally->rows, number + 1) < 0)
		return -ENOMEM;
	struct file_row *row = &tally->rows.items[number];
	row->tuple = (struct tuple){.from = process, .to = file};
	for (size_t way = 0; way < COUNT_OF(counts->bytes); way++) {
		row->counts.bytes[way] += counts->bytes[way];
		row->counts.calls[way] += counts->calls[way];
	}
	return 0;
}

int file_tally_add(struct file_tally *tally, struct resource *process, const struct file_name *name,
		   const struct file_counts *counts)
{
	struct resource *file = get_file(tally, name, counts);
	const void *pair[] = {process, file};

	if (!file)
		return -ENOMEM;
	if (!has_room(tally->rows.count, MAX_ROWS, counts) &&
	    intern_find(&tally->pairs, pair, sizeof(pair)) < 0)
		file = &resource_other;
	return file_tally_add_nameless(tally, process, file, counts);
}

void file_tally_write(struct file_tally *tally, struct collection *into)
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
	arena_free(&tally->arena);
}
