/* Collects what a walk finds by tuple, and hands it on by group, in batches. */
#pragma once

#include "store/binding.h"

enum {
	EMITTER_BATCH = 256
};

struct emitter {
	struct binding *binding;
	struct part_consumer consumer;
	uint128_t *unattributed;
	struct error *err;
	size_t count;
	uint32_t tuples[EMITTER_BATCH];
	struct part parts[EMITTER_BATCH];
};

int emitter_flush(struct emitter *emitter);

static inline int emitter_add(struct emitter *emitter, uint32_t tuple, size_t step,
			      struct cell cell, struct span span)
{
	struct part *part = &emitter->parts[emitter->count];

	part->cell = cell;
	part->span = span;
	part->step = step;
	emitter->tuples[emitter->count] = tuple;
	return ++emitter->count == EMITTER_BATCH ? emitter_flush(emitter) : 0;
}

static inline int emitter_add_amount(struct emitter *emitter, uint32_t tuple, size_t step,
				     uint64_t amount)
{
	return emitter_add(emitter, tuple, step, (struct cell){.sum = amount}, (struct span){0});
}
