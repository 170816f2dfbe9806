/* A map whose values point to blocks of memory that it owns. */
#pragma once

#include "base/map.h"

/* The key's record, which is made and zeroed if need be. NULL if memory ran out. */
void *owned_get(struct map *map, uint64_t key, size_t size);
/* Frees the records that `unwanted` picks. It may be asked more than once about a record. */
void owned_drop_if(struct map *map, bool (*unwanted)(const void *record, const void *context),
		   const void *context);
void owned_free(struct map *map);
