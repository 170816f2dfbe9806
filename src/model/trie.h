/* Numbers paths of labels. Node 0 is the root, and a parent's number is below its children's. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

/* The most groups that one query may form, subtotals and steps counted. */
enum { TRIE_MAX_NODES = 50000000 };

#define TRIE_NO_NODE UINT32_MAX

struct trie_node {
	uint32_t parent;
	uint32_t label;
};

struct trie {
	VECTOR(struct trie_node) nodes;
	uint32_t *slots;
	size_t slot_count; /* A power of two. */
	size_t shift;	   /* Leaves as many bits of a hash as number a slot. */
};

/* Makes the root if need be, and room for `more` nodes. */
int trie_reserve(struct trie *trie, size_t more, struct error *err);
/* Replaces each node, but for TRIE_NO_NODE, by its child of that label, which it adds if need be.
 */
int trie_descend(struct trie *trie, uint32_t *nodes, const uint32_t *labels, size_t count,
		 struct error *err);
void trie_free(struct trie *trie);

static inline uint32_t *trie_slot(const struct trie *trie, uint32_t parent, uint32_t label)
{
	uint64_t hash = (parent * UINT64_C(0xc2b2ae3d27d4eb4f) + label) * 0x9e3779b97f4a7c15U;

	for (size_t at = hash >> trie->shift;; at = (at + 1) & (trie->slot_count - 1)) {
		uint32_t found = trie->slots[at];
		if (!found || (trie->nodes.items[found].parent == parent &&
			       trie->nodes.items[found].label == label))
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
