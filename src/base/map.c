#include "base/map.h"

#include <errno.h>
#include <string.h>

int map_reserve(struct map *map, size_t count)
{
	struct map grown = {.capacity = MAX(map->capacity, 16), .count = map->count};

	while (grown.capacity < count * 2)
		grown.capacity *= 2;
	if (grown.capacity == map->capacity)
		return 0;
	grown.entries = calloc(grown.capacity, sizeof(*grown.entries));
	if (!grown.entries)
		return -ENOMEM;
	for (size_t i = 0; i < map->capacity; i++)
		if (map->entries[i].value)
			*map_probe(&grown, map->entries[i].key) = map->entries[i];
	free(map->entries);
	*map = grown;
	return 0;
}

int map_put(struct map *map, uint64_t key, uint64_t value)
{
	if (map->count * 2 >= map->capacity)
		TRY(map_reserve(map, map->count + 1));
	struct map_entry *entry = map_probe(map, key);
	map->count += !entry->value;
	*entry = (struct map_entry){.key = key, .value = value};
	return 0;
}

uint64_t map_remove(struct map *map, uint64_t key)
{
	uint64_t value = map_get(map, key);
	if (!value)
		return 0;

	/* Later entries of the run move back, so that no tombstones build up. */
	size_t mask = map->capacity - 1;
	size_t hole = map_probe(map, key) - map->entries;
	for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
		if (((at - map_home(map, map->entries[at].key)) & mask) >= ((at - hole) & mask)) {
			map->entries[hole] = map->entries[at];
			hole = at;
		}
	}
	map->entries[hole].value = 0;
	map->count--;
	return value;
}

void map_clear(struct map *map)
{
	if (map->count)
		memset(map->entries, 0, map->capacity * sizeof(*map->entries));
	map->count = 0;
}

void map_free(struct map *map)
{
	free(map->entries);
	*map = (struct map){0};
}
