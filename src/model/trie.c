#include "model/trie.h"

int trie_reserve(struct trie *trie, size_t more, struct error *err)
{
	if (trie->nodes.count > TRIE_MAX_NODES)
		return error_set(err, -E2BIG,
				 "the answer would have more than %d rows: narrow it with --where, "
				 "--top, a longer --step or a shorter range",
				 TRIE_MAX_NODES);
	size_t wanted = MAX(trie->nodes.count, 1) + more;
	if (vector_reserve(&trie->nodes, wanted) < 0 || vector_extend(&trie->nodes, 1) < 0)
		return error_memory(err);
	if (wanted * 2 <= trie->slot_count)
		return 0;

	size_t slot_count = 64;
	while (slot_count < wanted * 2)
		slot_count *= 2;
	uint32_t *slots = calloc(slot_count, sizeof(*slots));
	if (!slots)
		return error_memory(err);
	free(trie->slots);
	trie->slots = slots;
	trie->slot_count = slot_count;
	trie->shift = __builtin_clzll(slot_count) + 1;
	for (size_t i = 1; i < trie->nodes.count; i++)
		*trie_slot(trie, trie->nodes.items[i].parent, trie->nodes.items[i].label) = i;
	return 0;
}

VECTORISED int trie_descend(struct trie *trie, uint32_t *nodes, const uint32_t *labels,
			    size_t count, struct error *err)
{
	TRY(trie_reserve(trie, count, err));

	struct trie local = *trie; /* Stays in registers. */
	for (size_t i = 0; i < count; i++)
		if (nodes[i] != TRIE_NO_NODE)
			nodes[i] = trie_child(&local, nodes[i], labels[i]);
	trie->nodes.count = local.nodes.count;
	return 0;
}

void trie_free(struct trie *trie)
{
	vector_free(&trie->nodes);
	free(trie->slots);
	*trie = (struct trie){0};
}
