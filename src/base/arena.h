/* Memory that never moves and is freed all at once. A zeroed arena is empty. */
#pragma once

#include "base/macros.h"

struct arena {
	struct arena_chunk *chunks;
	size_t left;
};

/* All give NULL if memory ran out. Memory is zeroed, and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t size);
/* The copy is followed by a NUL. */
char *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2, 3);
void arena_free(struct arena *arena);
