/*
 * The tree of totals that one pass over the data fills. The first pass takes the whole range, and
 * its slots are the groups themselves. A second pass, where one is needed, has a slot for each step
 * and each group that is shown.
 */
#pragma once

#include "query/coverage.h"

struct slot_place {
	uint32_t step;
	uint32_t host;
	uint32_t depth;
};

struct slots {
	struct groups *groups;
	struct trie *trie;
	const bool *shown; /* By group. NULL in the first pass. */
	/* The number of the first step's total, which those of the other steps follow. */
	uint32_t first_total;
	size_t steps;
	struct trie own_trie;
	/* By slot, but only where they can differ: see slots_step() and slots_host(). */
	VECTOR(struct slot_place) places;
	size_t host_depth; /* That of the slots that hosts label, or 0. */
};

int slots_for_groups(struct slots *slots, struct groups *groups, struct error *err);
int slots_for_steps(struct slots *slots, struct groups *groups, const bool *shown, size_t steps,
		    struct error *err);
void slots_free(struct slots *slots);

/* Gives each part's slot. */
int slots_find(struct slots *slots, const uint32_t *steps, const uint32_t *groups, size_t count,
	       uint32_t *out, struct error *err);

static inline size_t slots_count(const struct slots *slots)
{
	return slots->trie->nodes.count;
}

/* Whether a slot is a step's total, which has no parent. */
static inline bool slots_is_total(const struct slots *slots, uint32_t slot)
{
	return slot < slots->first_total + slots->steps;
}

static inline uint32_t slots_parent(const struct slots *slots, uint32_t slot)
{
	return slots->trie->nodes.items[slot].parent;
}

static inline uint32_t slots_step(const struct slots *slots, uint32_t slot)
{
	return slots->places.count ? slots->places.items[slot].step : 0;
}

/* The label of the one host that the slot is about, or 0. */
static inline uint32_t slots_host(const struct slots *slots, uint32_t slot)
{
	return slots->places.count ? slots->places.items[slot].host : 0;
}

static inline int64_t slots_covered_ns(const struct slots *slots, uint32_t slot,
				       const struct coverage *coverage)
{
	return coverage_ns(coverage, slots_step(slots, slot), slots_host(slots, slot));
}
