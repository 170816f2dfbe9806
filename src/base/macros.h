/* Language helpers that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

typedef __int128 int128_t;
typedef unsigned __int128 uint128_t;

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PRINTF(text, first) __attribute__((format(printf, text, first)))

/* Compiles a hot loop a second time for AVX2 and BMI2, and picks one at start-up. */
#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12
#define VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

/* Both evaluate their arguments twice. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for sorting. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Calls `release` with the variable's address when its scope ends. Do not mix with goto. */
#define CLEANUP(release) __attribute__((cleanup(release)))

/* Yields a pointer and clears it, which hands its ownership over. */
#define TAKE(pointer)                           \
	({                                      \
		__auto_type taken_ = (pointer); \
		(pointer) = NULL;               \
		taken_;                         \
	})

/* Returns from the caller if `call` gives a negative errno value. */
#define TRY(call)                      \
	do {                           \
		int tried_ = (call);   \
		if (tried_ < 0)        \
			return tried_; \
	} while (0)

static inline void mem_free(void *pointer)
{
	free(*(void **)pointer);
}

static inline void fd_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}
