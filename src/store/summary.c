#include "store/summary.h"

#include "store/format.h"

static inline int add_cell(struct summary *summary, uint64_t key, const struct cell *cell)
{
	int64_t at = map_number(&summary->index, key);

	if (at < 0)
		return -ENOMEM;
	if (LIKELY((size_t)at < summary->cells.count)) {
		cell_merge(&summary->cells.items[at], cell);
		return 0;
	}
	TRY(vector_push(&summary->keys, (struct keyed){.key = key, .value = at}));
	return vector_push(&summary->cells, *cell);
}

int summary_add(struct summary *summary, const struct row *rows, size_t count, size_t tuple_count)
{
	if (summary->type == TYPE_COUNTER) {
		TRY(vector_extend(&summary->amounts, tuple_count));
		uint64_t *amounts = summary->amounts.items;
		for (size_t i = 0; i < count; i++)
			amounts[rows[i].tuple] += rows[i].extent + rows[i].value;
		return 0;
	}
	for (const struct row *row = rows; row < rows + count; row++) {
		uint64_t key = row->tuple << HISTOGRAM_BUCKET_BITS;
		struct cell cell;
		if (summary->type == TYPE_GAUGE) {
			cell = cell_of_level((int64_t)row->value, row->extent);
		} else {
			cell = cell_of_samples(row->extent, row->value);
			key |= histogram_bucket((double)cell.min);
		}
		TRY(add_cell(summary, key, &cell));
	}
	return 0;
}

size_t summary_entries(const struct summary *summary)
{
	size_t entries = summary->cells.count;

	for (size_t tuple = 0; tuple < summary->amounts.count; tuple++)
		entries += summary->amounts.items[tuple] != 0;
	return entries;
}

int summary_pack(struct buffer *out, struct summary *summary)
{
	size_t entries = summary_entries(summary), stride = entries + 1, at = 0;
	unsigned width = summary_width(summary->type);
	CLEANUP(mem_free) uint64_t *columns = calloc(stride, width * sizeof(uint64_t));

	if (!columns)
		return -ENOMEM;
	for (size_t tuple = 0; tuple < summary->amounts.count; tuple++) {
		columns[SUMMARY_TUPLE * stride + at] = tuple;
		columns[SUMMARY_SUM * stride + at] = summary->amounts.items[tuple];
		at += summary->amounts.items[tuple] != 0;
	}
	TRY(sort_keyed(summary->keys.items, summary->keys.count));
	VECTOR_EACH(key, &summary->keys) {
		const struct cell *cell = &summary->cells.items[key->value];
		columns[SUMMARY_TUPLE * stride + at] = key->key >> HISTOGRAM_BUCKET_BITS;
		columns[SUMMARY_SUM * stride + at] = (uint64_t)cell->sum;
		columns[SUMMARY_SUM_HIGH * stride + at] = zigzag((int64_t)(cell->sum >> 64));
		columns[SUMMARY_WEIGHT * stride + at] = cell->weight;
		columns[SUMMARY_MIN * stride + at] = zigzag(cell->min);
		columns[SUMMARY_MAX * stride + at++] = (uint64_t)cell->max - cell->min;
	}

	for (size_t i = entries; i-- > 1;)
		columns[i] -= columns[i - 1];
	for (unsigned column = 0; column < width; column++)
		column_pack(out, columns + column * stride, entries);
	return 0;
}

int summary_move(struct summary *into, struct summary *from)
{
	TRY(vector_extend(&into->amounts, from->amounts.count));
	for (size_t tuple = 0; tuple < from->amounts.count; tuple++)
		into->amounts.items[tuple] += from->amounts.items[tuple];
	VECTOR_EACH(key, &from->keys)
		TRY(add_cell(into, key->key, &from->cells.items[key->value]));
	from->amounts.count = from->keys.count = from->cells.count = 0;
	map_clear(&from->index);
	return 0;
}

void summary_free(struct summary *summary)
{
	vector_free(&summary->amounts);
	map_free(&summary->index);
	vector_free(&summary->keys);
	vector_free(&summary->cells);
}
