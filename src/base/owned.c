#include "base/owned.h"

void *owned_get(struct map *map, uint64_t key, size_t size)
{
	void *record = map_get_pointer(map, key);

	if (!record && (record = calloc(1, size)) && map_put(map, key, (uintptr_t)record) < 0) {
		free(record);
		return NULL;
	}
	return record;
}

void owned_drop_if(struct map *map, bool (*unwanted)(const void *record, const void *context),
		   const void *context)
{
	for (size_t i = 0; i < map->capacity; i++) {
		/* Removal may move a later entry into this place. */
		const struct map_entry *entry = &map->entries[i];
		while (entry->value && unwanted((void *)(uintptr_t)entry->value, context))
			free((void *)(uintptr_t)map_remove(map, entry->key));
	}
}

void owned_free(struct map *map)
{
	for (size_t i = 0; i < map->capacity; i++)
		free((void *)(uintptr_t)map->entries[i].value);
	map_free(map);
}
