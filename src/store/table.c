#include "store/table.h"

struct table *tables_find(const struct tables *tables, unsigned id)
{
	VECTOR_EACH(table, &tables->list)
		if ((*table)->id == id)
			return *table;
	return NULL;
}

struct table *tables_get(struct tables *tables, unsigned id)
{
	struct table *found = tables_find(tables, id);
	if (found)
		return found;

	CLEANUP(mem_free) struct table *table = calloc(1, sizeof(*table));
	if (!table || vector_push(&tables->list, table) < 0)
		return NULL;
	table->id = id;
	return TAKE(table);
}

void tables_free(struct tables *tables)
{
	VECTOR_EACH(table, &tables->list) {
		for (unsigned column = 0; column < RESOURCE_COLUMNS; column++)
			vector_free(&(*table)->columns[column]);
		map_free(&(*table)->index);
		free(*table);
	}
	vector_free(&tables->list);
}

int table_append(struct table *table, const uint64_t *values)
{
	if (table->rows == TABLE_MAX_ROWS)
		return -E2BIG;
	for (unsigned column = 0; column < table_width(table->id); column++) {
		TRY(vector_reserve(&table->columns[column], table->rows + 1));
		table->columns[column].items[table->rows] = values[column];
	}
	return (int)table->rows++;
}

int table_intern(struct table *table, const uint64_t *values)
{
	unsigned width = table_width(table->id);
	uint64_t key = 0;

	for (unsigned column = 0; column < width; column++)
		key = (key << 32 | key >> 32) * 0xc2b2ae3d27d4eb4fU + values[column];
	/* Rows whose keys collide take the next free key. */
	for (uint64_t found; (found = map_get(&table->index, key)); key++) {
		unsigned same = 0;
		while (same < width && table_at(table, same, found - 1) == values[same])
			same++;
		if (same == width)
			return (int)found - 1;
	}

	int row = table_append(table, values);
	if (row >= 0)
		TRY(map_put(&table->index, key, row + 1));
	return row;
}

/* Most columns rise slowly, so each value is stored as its difference from the one before. */
void table_pack(struct buffer *out, const struct table *table, size_t first)
{
	size_t count = table->rows - first;
	CLEANUP(mem_free) uint64_t *differences = calloc(count + 1, sizeof(*differences));

	out->failed |= !differences;
	for (unsigned column = 0; differences && column < table_width(table->id); column++) {
		uint64_t previous = first ? table_at(table, column, first - 1) : 0;
		for (size_t i = 0; i < count; i++) {
			uint64_t value = table_at(table, column, first + i);
			differences[i] = zigzag((int64_t)(value - previous));
			previous = value;
		}
		column_pack(out, differences, count);
	}
}

int table_unpack(struct cursor *in, struct table *table, size_t count)
{
	if (count > TABLE_MAX_ROWS - table->rows) {
		cursor_fail(in);
		return 0;
	}
	for (unsigned column = 0; column < table_width(table->id) && !in->failed; column++) {
		TRY(vector_reserve(&table->columns[column], table->rows + count + 1));
		uint64_t *values = table->columns[column].items + table->rows;
		uint64_t previous = table->rows ? values[-1] : 0;
		column_unpack(in, values, count);
		for (size_t i = 0; i < count; i++)
			values[i] = previous += unzigzag(values[i]);
	}
	if (!in->failed)
		table->rows += count;
	return 0;
}
