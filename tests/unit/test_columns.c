/* Packed columns, the hash table and the sort, against plain arrays. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/map.h"
#include "base/sort.h"
#include "store/column.h"

static uint64_t random_bits(unsigned bits)
{
	uint64_t value = (uint64_t)mrand48() << 32 ^ (uint32_t)mrand48();

	return bits ? value >> (64 - bits) : 0;
}

/* Counts under 16 take the portable path; longer ones take the vector path and then a tail. */
static void columns_round_trip(void **state)
{
	static const size_t counts[] = {0, 1, 7, 15, 16, 17, 129, 4096, 70001};
	static uint64_t values[70001], unpacked[70001];

	for (unsigned width = 0; width <= 64; width++) {
		for (size_t c = 0; c < COUNT_OF(counts) * 2; c++) {
			CLEANUP(buffer_free) struct buffer packed = {0};
			size_t count = counts[c / 2];
			bool outliers = c % 2;
			for (size_t i = 0; i < count; i++)
				values[i] = random_bits(
					outliers && lrand48() % 20 == 0 ? lrand48() % 65 : width);

			column_pack(&packed, values, count);
			size_t size = packed.bytes.count;
			if (!outliers && count >= 4096)
				assert_in_range(size, 0,
						count * (width > 56 ? 64 : width) / 8 + 16);

			/* An exact allocation lets the sanitizer check the padding. */
			CLEANUP(mem_free) uint8_t *copy = calloc(size + COLUMN_PADDING, 1);
			struct cursor in =
				cursor_over(memcpy(copy, packed.bytes.items, size), size);
			column_unpack(&in, unpacked, count);
			assert_false(in.failed || cursor_left(&in));
			assert_int_equal(memcmp(values, unpacked, count * sizeof(*values)), 0);

			in = cursor_over(copy, size - 1);
			column_unpack(&in, unpacked, count);
			assert_true(in.failed);
		}
	}
}

static void map_equals_array(void **state)
{
	CLEANUP(map_free) struct map map = {0};
	uint64_t truth[500] = {0};

	for (int i = 0; i < 200000; i++) {
		uint64_t key = lrand48() % COUNT_OF(truth);
		assert_int_equal(map_get(&map, key << 40), truth[key]);
		if (lrand48() % 2) {
			assert_int_equal(map_put(&map, key << 40, truth[key] = i + 1), 0);
		} else {
			assert_int_equal(map_remove(&map, key << 40), truth[key]);
			truth[key] = 0;
		}
	}
}

static int compare_keyed(const void *left, const void *right)
{
	const struct keyed *a = left, *b = right;

	return COMPARE(a->key, b->key) ?: COMPARE(a->value, b->value);
}

static void sort_is_stable(void **state)
{
	static struct keyed items[3000], truth[3000];

	for (int round = 0; round < 200; round++) {
		size_t count = lrand48() % (round % 2 ? 60 : COUNT_OF(items));
		for (size_t i = 0; i < count; i++)
			truth[i] = items[i] =
				(struct keyed){random_bits(1 + round % 64) << round % 7, i};
		qsort(truth, count, sizeof(*truth), compare_keyed);
		assert_int_equal(sort_keyed(items, count), 0);
		assert_int_equal(memcmp(items, truth, count * sizeof(*items)), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(columns_round_trip),
		cmocka_unit_test(map_equals_array),
		cmocka_unit_test(sort_is_stable),
	};

	srand48(1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
