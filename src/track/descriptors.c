#include "track/descriptors.h"

#include <stdio.h>
#include <string.h>

#include "track/event.h"

enum {
	BUDGET_BYTES = 40 << 20,
	PEER_SIZE = 64,
};

static bool can_afford(struct fd_budget *budget, size_t bytes)
{
	bool fits = budget->bytes + bytes <= BUDGET_BYTES;

	budget->exceeded |= !fits;
	return fits;
}

struct open_file *file_new(struct fd_budget *budget, enum file_kind kind, const char *name,
			   size_t size)
{
	size_t total =
		sizeof(struct open_file) + MAX(size + 1, kind == FILE_SOCKET ? PEER_SIZE : 0);
	struct open_file *file = can_afford(budget, total) ? malloc(total) : NULL;

	if (!file) {
		budget->exceeded = true;
		return NULL;
	}
	*file = (struct open_file){.holds = 1, .kind = kind, .size = total};
	memcpy(file->name, name, size);
	file->name[size] = '\0';
	file->resource.texts[TEXT_NAME] = file->name;
	budget->bytes += total;
	return file;
}

/* Appends the components of `path` to the first `size` bytes of `out`; gives the new size. */
static size_t append_path(char *out, size_t size, const char *path, const char *end)
{
	for (const char *next; path < end; path = next + 1) {
		next = memchr(path, '/', end - path) ?: end;
		size_t length = next - path;
		const char *slash = memrchr(out, '/', size);
		const char *last = slash ? slash + 1 : out;
		bool climbs = length == 2 && memcmp(path, "..", 2) == 0;

		if (!length || (length == 1 && *path == '.'))
			continue;
		if (climbs && size && !(out + size - last == 2 && memcmp(last, "..", 2) == 0)) {
			size = slash ? MAX(slash - out, 1) : 0;
			continue;
		}
		if (size && last != out + size)
			out[size++] = '/';
		memcpy(out + size, path, length);
		size += length;
	}
	return size;
}

struct open_file *file_at(struct fd_budget *budget, const struct open_file *directory,
			  const char *path, size_t size)
{
	char joined[2 * EVENT_MAX_TEXT + 2];
	size_t used = 0;

	if (!size)
		return file_new(budget, FILE_PATH, "", 0);
	if (*path == '/')
		joined[used++] = '/';
	else if (directory && directory->kind == FILE_PATH)
		used = stpcpy(joined, directory->name) - joined;
	used = append_path(joined, used, path, path + size);
	if (!used)
		joined[used++] = '.';
	return file_new(budget, FILE_PATH, joined, used <= EVENT_MAX_TEXT ? used : 0);
}

void file_release(struct fd_budget *budget, struct open_file *file)
{
	if (!file || --file->holds)
		return;
	budget->bytes -= file->size;
	free(file);
}

void file_set_peer(struct open_file *socket, const char *peer)
{
	snprintf(socket->name, PEER_SIZE, "%s", peer);
	socket->resource.memo = (struct sink_memo){0};
	socket->user = 0;
}

static struct open_file *file_in(uint64_t value)
{
	return (struct open_file *)(uintptr_t)(value & ~UINT64_C(1));
}

static size_t table_bytes(const struct fd_table *table)
{
	return table->entries.capacity * sizeof(struct map_entry);
}

static struct fd_table *ensure(struct fd_table **table)
{
	if (!*table && (*table = calloc(1, sizeof(**table))))
		(*table)->holds = 1;
	return *table;
}

static bool make_room(struct fd_budget *budget, struct fd_table *table, size_t count)
{
	size_t before = table_bytes(table);

	if (count * 2 <= table->entries.capacity)
		return true;
	if (!can_afford(budget, count * 4 * sizeof(struct map_entry)) ||
	    map_reserve(&table->entries, count) < 0)
		return false;
	budget->bytes += table_bytes(table) - before;
	return true;
}

void table_set(struct fd_budget *budget, struct fd_table **table, int32_t fd,
	       struct open_file *file, bool close_on_exec)
{
	if (*table)
		file_release(budget, file_in(map_remove(&(*table)->entries, fd)));
	if (!file || fd < 0 || !ensure(table) ||
	    !make_room(budget, *table, (*table)->entries.count + 1) ||
	    map_put(&(*table)->entries, fd, (uintptr_t)file | close_on_exec) < 0)
		file_release(budget, file);
}

/* Closes the descriptors in a range whose values have all of `bits`. */
static void close_where(struct fd_budget *budget, struct fd_table *table, uint32_t first,
			uint32_t last, uint64_t bits)
{
	for (size_t i = 0; table && i < table->entries.capacity; i++) {
		const struct map_entry *entry = &table->entries.entries[i];
		/* A removal may move a later entry here. */
		while (entry->value && (entry->value & bits) == bits && entry->key >= first &&
		       entry->key <= last)
			file_release(budget, file_in(map_remove(&table->entries, entry->key)));
	}
}

void table_close_range(struct fd_budget *budget, struct fd_table *table, uint32_t first,
		       uint32_t last, bool on_exec)
{
	if (!table)
		return;
	if (last - first < table->entries.capacity) {
		for (uint64_t fd = first; fd <= last; fd++)
			table_set(budget, &table, fd,
				  on_exec ? file_hold(table_get(table, fd)) : NULL, true);
	} else if (on_exec) {
		for (size_t i = 0; i < table->entries.capacity; i++) {
			struct map_entry *entry = &table->entries.entries[i];
			entry->value |= entry->value && entry->key >= first && entry->key <= last;
		}
	} else {
		close_where(budget, table, first, last, 0);
	}
}

void table_exec(struct fd_budget *budget, struct fd_table **table)
{
	struct fd_table *old = *table;

	if (old && old->holds > 1) {
		*table = table_copy(budget, old);
		table_release(budget, old);
	}
	close_where(budget, *table, 0, UINT32_MAX, 1);
}

struct fd_table *table_copy(struct fd_budget *budget, const struct fd_table *table)
{
	struct fd_table *copy = NULL;

	if (!table || !table->entries.count || !ensure(&copy) ||
	    !make_room(budget, copy, table->entries.count))
		return copy;
	for (size_t i = 0; i < table->entries.capacity; i++) {
		const struct map_entry *entry = &table->entries.entries[i];
		if (entry->value && map_put(&copy->entries, entry->key, entry->value) == 0)
			file_hold(file_in(entry->value));
	}
	return copy;
}

struct fd_table *table_share(struct fd_table **table)
{
	if (ensure(table))
		(*table)->holds++;
	return *table;
}

void table_release(struct fd_budget *budget, struct fd_table *table)
{
	if (!table || --table->holds)
		return;
	for (size_t i = 0; i < table->entries.capacity; i++)
		file_release(budget, file_in(table->entries.entries[i].value));
	budget->bytes -= table_bytes(table);
	map_free(&table->entries);
	free(table);
}
