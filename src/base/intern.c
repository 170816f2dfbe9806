#include "base/intern.h"

#include <xxhash.h>

/* Strings whose hashes collide take the next free hash, which is left in `hash`. */
static inline int64_t search(const struct intern *table, const void *bytes, size_t size,
			     uint64_t *hash)
{
	*hash = XXH3_64bits(bytes, size);
	for (uint64_t found; (found = map_get(&table->by_hash, *hash)); ++*hash) {
		const struct interned *known = &table->list.items[found - 1];
		if (known->size == size && memcmp(known->bytes, bytes, size) == 0)
			return (int64_t)found - 1;
	}
	return -1;
}

int64_t intern_find(const struct intern *table, const void *bytes, size_t size)
{
	return search(table, bytes, size, &(uint64_t){0});
}

int64_t intern_add(struct intern *table, const void *bytes, size_t size)
{
	uint64_t hash;
	int64_t known = search(table, bytes, size, &hash);

	if (known >= 0)
		return known;

	struct interned copy = {.bytes = arena_copy(&table->arena, bytes, size), .size = size};
	if (!copy.bytes || vector_push(&table->list, copy) < 0)
		return -1;
	if (map_put(&table->by_hash, hash, table->list.count) < 0) {
		table->list.count--;
		return -1;
	}
	table->bytes += size;
	return (int64_t)table->list.count - 1;
}

void intern_free(struct intern *table)
{
	vector_free(&table->list);
	map_free(&table->by_hash);
	arena_free(&table->arena);
	table->bytes = 0;
}
