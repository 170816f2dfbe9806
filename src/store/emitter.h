/* Collects what a walk finds by tuple, and hands it on by group, in batches. */
#pragma once

#include "store/binding.h"

struct emitter {
	struct binding *binding;
	struct part_consumer consumer;
	uint128_t *unattributed;
	struct error *err;
	uint32_t tuples[PARTS_AT_ONCE];
	struct parts parts;
};

int emitter_flush(struct emitter *emitter);

static inline int emitter_end_part(struct emitter *emitter, uint32_t tuple, size_t step)
{
	emitter->tuples[emitter->parts.count] = tuple;
	emitter->parts.step[emitter->parts.count] = step;
	return ++emitter->parts.count == PARTS_AT_ONCE ? emitter_flush(emitter) : 0;
}

static inline int emitter_add_cell(struct emitter *emitter, uint32_t tuple, size_t step,
				   struct cell cell, struct span span)
{
	emitter->parts.cell[emitter->parts.count] = cell;
	emitter->parts.span[emitter->parts.count] = span;
	return emitter_end_part(emitter, tuple, step);
}

static inline int emitter_add_amount(struct emitter *emitter, uint32_t tuple, size_t step,
				     uint64_t amount)
{
	emitter->parts.amount[emitter->parts.count] = amount;
	return emitter_end_part(emitter, tuple, step);
}

/* Takes the amounts of some tuples out of an array by tuple, and leaves zeros. */
int emitter_take_amounts(struct emitter *emitter, size_t step, const uint32_t *tuples, size_t count,
			 uint64_t *amounts);
