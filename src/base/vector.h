/* Growable arrays. A zeroed vector is empty; growing one moves its items. */
#pragma once

#include <errno.h>
#include <string.h>

#include "base/macros.h"

#define VECTOR(type)             \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/* Returns the moved items, or the old ones with `capacity` unchanged if memory ran out. */
void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Makes room for `wanted` items in all. This and the next two give 0 or -ENOMEM. */
#define vector_reserve(vector, wanted)                                                      \
	({                                                                                  \
		size_t wanted_ = (wanted);                                                  \
		if (UNLIKELY(wanted_ > (vector)->capacity))                                 \
			(vector)->items = vector_grow((vector)->items, &(vector)->capacity, \
						      wanted_, sizeof(*(vector)->items));   \
		wanted_ > (vector)->capacity ? -ENOMEM : 0;                                 \
	})

#define vector_push(vector, ...)                                           \
	({                                                                 \
		int pushed_ = vector_reserve(vector, (vector)->count + 1); \
		if (pushed_ == 0) {                                        \
			(vector)->items[(vector)->count] = (__VA_ARGS__);  \
			(vector)->count++;                                 \
		}                                                          \
		pushed_;                                                   \
	})

/* Extends the vector with zeroed items until it has at least `least`. */
#define vector_extend(vector, least)                                                   \
	({                                                                             \
		size_t least_ = (least);                                               \
		int extended_ = vector_reserve(vector, least_);                        \
		if (extended_ == 0 && least_ > (vector)->count) {                      \
			memset((vector)->items + (vector)->count, 0,                   \
			       (least_ - (vector)->count) * sizeof(*(vector)->items)); \
			(vector)->count = least_;                                      \
		}                                                                      \
		extended_;                                                             \
	})

#define vector_sort(vector, compare)                                                      \
	do {                                                                              \
		if ((vector)->count > 1)                                                  \
			qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), \
			      compare);                                                   \
	} while (0)

#define VECTOR_EACH(item, vector)                                                                  \
	for (__auto_type item = (vector)->items; item && item < (vector)->items + (vector)->count; \
	     item++)

/* Frees any vector and leaves it empty. Suits CLEANUP. */
static inline void vector_free(void *vector)
{
	void *items;

	memcpy(&items, vector, sizeof(items));
	free(items);
	memset(vector, 0, sizeof(VECTOR(char)));
}
