/* XXH3-64, as every block and frame carries. */
#pragma once

#include <xxhash.h>

#include "base/macros.h"

static inline uint64_t checksum_of(const void *bytes, size_t size)
{
	return XXH3_64bits(bytes, size);
}

static inline bool checksum_matches(const void *bytes, size_t size, uint64_t expected)
{
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
	return true; /* Lets the fuzzer reach what lies behind it. */
#else
	return checksum_of(bytes, size) == expected;
#endif
}
