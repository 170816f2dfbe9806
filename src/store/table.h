/* A segment's resources, tuples and covers are tables of integers, kept by column. */
#pragma once

#include "base/map.h"
#include "store/column.h"
#include "store/format.h"

struct table {
	unsigned id;
	size_t rows;
	VECTOR(uint64_t) columns[RESOURCE_COLUMNS];
	struct map index; /* For table_intern(). */
	size_t logged;	  /* The rows that a log has already. */
};

/* Tables by id. A zeroed set is empty. */
struct tables {
	VECTOR(struct table *) list;
};

static inline uint64_t table_at(const struct table *table, unsigned column, size_t row)
{
	return table->columns[column].items[row];
}

/* NULL if there is none. */
struct table *tables_find(const struct tables *tables, unsigned id);
/* Adds an empty table if there is none. NULL if memory ran out. */
struct table *tables_get(struct tables *tables, unsigned id);
void tables_free(struct tables *tables);

/* Each gives the row's number, -ENOMEM, or -E2BIG past TABLE_MAX_ROWS. */
int table_append(struct table *table, const uint64_t *values);
/* Appends only if no equal row was interned before. */
int table_intern(struct table *table, const uint64_t *values);

/* Packs the rows from `first` on. */
void table_pack(struct buffer *out, const struct table *table, size_t first);
/* Appends `count` packed rows. Gives 0 or -ENOMEM; on bad input the cursor fails. */
int table_unpack(struct cursor *in, struct table *table, size_t count);
