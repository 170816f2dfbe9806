#include "query/slots.h"

static int place_new_slots(struct slots *slots, struct error *err)
{
	size_t placed = slots->places.count;

	if (slots->steps == 1 && !slots->host_depth)
		return 0;
	if (vector_extend(&slots->places, slots_count(slots)) < 0)
		return error_memory(err);
	for (size_t slot = MAX(placed, slots->first_total); slot < slots_count(slots); slot++) {
		struct trie_node node = slots->trie->nodes.items[slot];
		struct slot_place *place = &slots->places.items[slot];
		if (slots_is_total(slots, slot)) {
			place->step = slot - slots->first_total;
			continue;
		}
		*place = slots->places.items[node.parent];
		if (++place->depth == slots->host_depth && node.label != LABEL_OTHER)
			place->host = node.label;
	}
	return 0;
}

static void init(struct slots *slots, struct groups *groups)
{
	*slots = (struct slots){.groups = groups, .trie = &groups->trie, .steps = 1};
	for (size_t i = 0; i < groups->depth; i++)
		if (strcmp(groups->dimensions[i], "host") == 0)
			slots->host_depth = i + 1;
}

int slots_for_groups(struct slots *slots, struct groups *groups, struct error *err)
{
	init(slots, groups);
	TRY(trie_reserve(slots->trie, 0, err));
	return place_new_slots(slots, err);
}

int slots_for_steps(struct slots *slots, struct groups *groups, const bool *shown, size_t steps,
		    struct error *err)
{
	init(slots, groups);
	slots->trie = &slots->own_trie;
	slots->shown = shown;
	slots->first_total = 1;
	slots->steps = steps;
	TRY(trie_reserve(slots->trie, steps, err));
	for (size_t step = 0; step < steps; step++)
		trie_child(slots->trie, 0, step);
	return place_new_slots(slots, err);
}

void slots_free(struct slots *slots)
{
	trie_free(&slots->own_trie);
	vector_free(&slots->places);
}

static uint32_t find_slot(struct slots *slots, uint32_t step, uint32_t group)
{
	if (!group)
		return slots->first_total + step;

	struct trie_node node = slots->groups->trie.nodes.items[group];
	uint32_t above = find_slot(slots, step, node.parent);
	if (!slots->shown[node.parent])
		return above;
	return trie_child(slots->trie, above, slots->shown[group] ? node.label : LABEL_OTHER);
}

int slots_find(struct slots *slots, const uint32_t *steps, const uint32_t *groups, size_t count,
	       uint32_t *out, struct error *err)
{
	if (!slots->shown) {
		memcpy(out, groups, count * sizeof(*out));
	} else {
		TRY(trie_reserve(slots->trie, count * slots->groups->depth, err));
		for (size_t i = 0; i < count; i++)
			out[i] = find_slot(slots, steps[i], groups[i]);
	}
	return place_new_slots(slots, err);
}
