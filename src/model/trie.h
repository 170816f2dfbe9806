/* Numbers paths of labels. Node 0 is the root, and a parent's number is below its children's. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

/* The most groups that one query may form, subtotals and steps counted. */
enum {
	TRIE_MAX_NODES = 50000000
};

struct trie_node {
	uint32_t parent;
	uint32_t label;
};

struct trie {
	VECTOR(struct trie_node) nodes;
	uint32_t *slots;
	size_t slot_count; /* A power of two. */
};

/* Makes the root if need be, and room for `more` nodes. */
int trie_reserve(struct trie *trie, size_t more, struct error *err);
void trie_free(struct trie *trie);

static inline uint32_t *trie_slot(const struct trie *trie, uint32_t parent, uint32_t label)
{
	uint64_t hash = (parent * UINT64_C(0xc2b2ae3d27d4eb4f) + label) * 0x9e3779b97f4a7c15U;
	size_t at = hash >> (__builtin_clzll(trie->slot_count) + 1);

	for (;; at = (at + 1) & (trie->slot_count - 1)) {
		const struct trie_node *node = &trie->nodes.items[trie->slots[at]];
		if (!trie->slots[at] || (node->parent == parent && node->label == label))
			return &trie->slots[at];
	}
}

/* Finds or adds a child. The caller has reserved room. */
static inline uint32_t trie_child(struct trie *trie, uint32_t parent, uint32_t label)
{
	uint32_t *slot = trie_slot(trie, parent, label);

	if (!*slot) {
		*slot = trie->nodes.count;
		trie->nodes.items[trie->nodes.count++] = (struct trie_node){parent, label};
	}
	return *slot;
}
