/* Sorting by integer keys, in linear time. */
#pragma once

#include "base/vector.h"

struct keyed {
	uint64_t key;
	uint64_t value;
};

typedef VECTOR(struct keyed) keyed_vector;

/* Ascending and stable. Gives 0 or -ENOMEM. */
int sort_keyed(struct keyed *items, size_t count);

/* A key that sorts as the signed number does. */
static inline uint64_t sort_key_signed(int64_t value)
{
	return (uint64_t)value ^ (UINT64_C(1) << 63);
}

/* A key that sorts as the real number does. */
static inline uint64_t sort_key_real(double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}
