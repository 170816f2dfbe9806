/* Numbers distinct byte strings from 0, and keeps one copy of each. A zeroed table is empty. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"

struct interned {
	const char *bytes; /* Aligned, followed by a NUL, and valid until the table is freed. */
	size_t size;
};

struct intern {
	VECTOR(struct interned) list;
	struct map by_hash;
	struct arena arena;
	size_t bytes;
};

/* The string's number, or -1 if memory ran out. */
int64_t intern_add(struct intern *table, const void *bytes, size_t size);
/* The string's number, or -1 if it has none. */
int64_t intern_find(const struct intern *table, const void *bytes, size_t size);
void intern_free(struct intern *table);
