/*
 * Makes system calls that may never return, as on a dead network mount, in a thread that can be
 * left behind. A zeroed courier is ready.
 */
#pragma once

#include "base/vector.h"

enum { ERRAND_MAX_BYTES = 8192 };

struct courier {
	struct runner *ready;
	VECTOR(struct runner *) stuck;
};

/*
 * Runs `errand` on a copy of `data`, which must point to nothing that the caller frees, and copies
 * it back. Gives 0, or -errno if it took over a quarter of a second or could not be started. While
 * an errand is stuck, others with its `subject` fail at once.
 */
int courier_run(struct courier *courier, uint64_t subject, void (*errand)(void *data), void *data,
		size_t size);
void courier_free(struct courier *courier);
