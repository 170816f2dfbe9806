#include "base/sort.h"

enum { FEW = 48 };

static void insertion_sort(struct keyed *items, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct keyed item = items[i];
		size_t at = i;
		for (; at && items[at - 1].key > item.key; at--)
			items[at] = items[at - 1];
		items[at] = item;
	}
}

static void sort_by_byte(const struct keyed *from, struct keyed *to, size_t count, unsigned shift)
{
	size_t places[256] = {0};

	for (size_t i = 0; i < count; i++)
		places[(uint8_t)(from[i].key >> shift)]++;
	for (size_t byte = 0, place = 0; byte < COUNT_OF(places); byte++) {
		size_t taken = places[byte];
		places[byte] = place;
		place += taken;
	}
	for (size_t i = 0; i < count; i++)
		to[places[(uint8_t)(from[i].key >> shift)]++] = from[i];
}

int sort_keyed(struct keyed *items, size_t count)
{
	if (count <= FEW) {
		insertion_sort(items, count);
		return 0;
	}

	uint64_t varying = 0;
	bool sorted = true;
	for (size_t i = 1; i < count; i++) {
		varying |= items[i].key ^ items[0].key;
		sorted &= items[i - 1].key <= items[i].key;
	}
	if (sorted)
		return 0;

	CLEANUP(mem_free) struct keyed *spare = calloc(count, sizeof(*spare));
	if (!spare)
		return -ENOMEM;
	struct keyed *from = items;
	for (unsigned shift = 0; shift < 64; shift += 8) {
		if (!(uint8_t)(varying >> shift))
			continue;
		struct keyed *to = from == items ? spare : items;
		sort_by_byte(from, to, count, shift);
		from = to;
	}
	if (from != items)
		memcpy(items, from, count * sizeof(*items));
	return 0;
}
