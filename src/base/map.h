/* A hash table from 64-bit keys to non-zero 64-bit values. A zeroed map is empty. */
#pragma once

#include "base/macros.h"

struct map_entry {
	uint64_t key;
	uint64_t value; /* 0 in a free entry. */
};

struct map {
	struct map_entry *entries;
	size_t capacity; /* A power of two, or 0. */
	size_t count;
};

static inline size_t map_home(const struct map *map, uint64_t key)
{
	return (key * 0x9e3779b97f4a7c15U) >> (__builtin_clzll(map->capacity) + 1);
}

/* The entry that holds `key`, or the free one that would. The map must have capacity. */
static inline struct map_entry *map_probe(const struct map *map, uint64_t key)
{
	size_t at = map_home(map, key);

	while (map->entries[at].value && map->entries[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->entries[at];
}

/* The value, or 0 if the key is absent. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
	return map->capacity ? map_probe(map, key)->value : 0;
}

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
	return (void *)(uintptr_t)map_get(map, key);
}

/* Makes room for `count` keys in all. This and map_put() give 0 or -ENOMEM. */
int map_reserve(struct map *map, size_t count);
int map_put(struct map *map, uint64_t key, uint64_t value);

/* Numbers keys from 0 in the order that they first come; -1 if memory ran out. */
static inline int64_t map_number(struct map *map, uint64_t key)
{
	if (UNLIKELY(map->count * 2 >= map->capacity) && map_reserve(map, map->count + 1) < 0)
		return -1;
	struct map_entry *entry = map_probe(map, key);
	if (!entry->value)
		*entry = (struct map_entry){.key = key, .value = ++map->count};
	return (int64_t)entry->value - 1;
}

/* Returns the value that the key had, or 0. Other entries may move. */
uint64_t map_remove(struct map *map, uint64_t key);
void map_clear(struct map *map);
void map_free(struct map *map);
