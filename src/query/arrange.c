#include "query/arrange.h"

#include <math.h>

struct arranger {
	const struct arrangement *given;
	struct answer *answer;
	const struct trie_node *nodes;
	/* By slot, and 0 at the end of the list. */
	uint32_t *first_child;
	uint32_t *next_sibling;
	keyed_vector children[SCAN_MAX_DIMENSIONS]; /* Of the slot at hand at each depth. */
};

struct siblings {
	const struct arranger *arranger;
	struct labels *labels;
};

static int compare_ties(const void *left, const void *right, void *context)
{
	const struct keyed *a = left, *b = right;
	const struct siblings *siblings = context;
	const struct trie_node *nodes = siblings->arranger->nodes;
	const struct tally *first = siblings->arranger->given->tallies;
	long double value_a = tally_value(first, a->value), value_b = tally_value(first, b->value);

	return COMPARE(value_b, value_a)
		       ?: labels_compare(siblings->labels, nodes[a->value].label,
					 nodes[b->value].label);
}

static inline bool comes_before(struct siblings *siblings, const struct keyed *a,
				const struct keyed *b)
{
	return LIKELY(a->key != b->key) ? a->key < b->key : compare_ties(a, b, siblings) < 0;
}

static void swap(struct keyed *a, struct keyed *b)
{
	struct keyed spare = *a;

	*a = *b;
	*b = spare;
}

/* Restores a heap whose root is the last in order. */
static void sift_down(struct siblings *siblings, struct keyed *heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child +=
			child + 1 < count && comes_before(siblings, &heap[child], &heap[child + 1]);
		if (comes_before(siblings, &heap[child], &heap[at]))
			break;
		swap(&heap[child], &heap[at]);
	}
}

/* Moves the first `top` in order to the front, unsorted. */
static void select_top(struct siblings *siblings, struct keyed *items, size_t count, size_t top)
{
	for (size_t i = top / 2; i-- > 0;)
		sift_down(siblings, items, top, i);
	for (size_t i = top; i < count; i++) {
		if (comes_before(siblings, &items[i], &items[0])) {
			swap(&items[i], &items[0]);
			sift_down(siblings, items, top, 0);
		}
	}
}

static int sort_siblings(struct siblings *siblings, struct keyed *items, size_t count)
{
	TRY(sort_keyed(items, count));
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && items[end].key == items[first].key)
			end++;
		if (end - first > 1)
			qsort_r(items + first, end - first, sizeof(*items), compare_ties, siblings);
	}
	return 0;
}

/* The row of the slot `place`, or of `count` of its children together. */
static int add_row(struct arranger *arranger, uint32_t depth, uint32_t label, uint32_t place,
		   const struct keyed *slots, size_t count)
{
	const struct arrangement *given = arranger->given;
	struct answer *answer = arranger->answer;

	TRY(vector_push(&answer->rows, (struct answer_row){.depth = depth,
							   .label = label,
							   .step = slots_step(given->slots, place),
							   .covered_ns = slots_covered_ns(
								   given->slots, place,
								   &given->tallies[0].coverage)}));
	for (size_t metric = 0; metric < answer->metric_count; metric++) {
		const struct tally *tally = &given->tallies[metric];
		TRY(vector_push(&answer->values,
				count ? tally_value_of_all(tally, place, slots, count)
				      : tally_value(tally, place)));
	}
	return 0;
}

static int add_subtree(struct arranger *arranger, uint32_t slot, uint32_t depth)
{
	const struct arrangement *given = arranger->given;
	uint32_t merged = 0;

	if (given->shown)
		given->shown[slot] = true;
	TRY(add_row(arranger, depth, depth ? arranger->nodes[slot].label : 0, slot, NULL, 0));
	if (!arranger->first_child[slot])
		return 0;

	/* What the source itself merged stands last, and takes no place among the top. */
	keyed_vector *list = &arranger->children[depth];
	size_t ranked = 0;
	uint32_t child = arranger->first_child[slot];
	do {
		TRY(vector_reserve(list, ranked + 2));
		if (UNLIKELY(arranger->nodes[child].label == LABEL_OTHER))
			merged = child;
		else
			list->items[ranked++].value = child;
	} while ((child = arranger->next_sibling[child]));
	struct keyed *children = list->items;
	size_t count = ranked + !!merged;
	children[ranked].value = merged;
	tally_rank(given->tallies, children, ranked);

	struct siblings siblings = {arranger, &arranger->answer->groups.labels[depth]};
	size_t top = depth && given->inner_top ? given->inner_top : given->top;
	bool cut = top && ranked > top;
	if (cut)
		select_top(&siblings, children, ranked, top);
	TRY(sort_siblings(&siblings, children, cut ? top : ranked));

	for (size_t i = 0; i < (cut ? top : count); i++)
		TRY(add_subtree(arranger, children[i].value, depth + 1));
	arranger->answer->cut |= cut;
	return cut ? add_row(arranger, depth + 1, LABEL_OTHER, slot, children + top, count - top)
		   : 0;
}

static void arranger_free(struct arranger *arranger)
{
	free(arranger->first_child);
	for (size_t i = 0; i < COUNT_OF(arranger->children); i++)
		vector_free(&arranger->children[i]);
}

int arrange_rows(const struct arrangement *arrangement, struct answer *answer)
{
	const struct slots *slots = arrangement->slots;
	const struct trie_node *nodes = slots->trie->nodes.items;
	size_t count = slots_count(slots);
	uint32_t *first_child = calloc(count, 2 * sizeof(*first_child));

	if (!first_child)
		return -ENOMEM;
	CLEANUP(arranger_free)
	struct arranger arranger = {arrangement, answer, nodes, first_child, first_child + count};
	for (size_t slot = count, least = slots->first_total + slots->steps; slot-- > least;) {
		arranger.next_sibling[slot] = first_child[nodes[slot].parent];
		first_child[nodes[slot].parent] = slot;
	}

	answer->rows.count = answer->values.count = 0;
	for (size_t step = 0; step < slots->steps; step++)
		TRY(add_subtree(&arranger, slots->first_total + step, 0));
	return 0;
}

int arrange_labels(struct groups *groups)
{
	const struct trie_node *nodes = groups->trie.nodes.items;
	size_t count = groups->trie.nodes.count;
	CLEANUP(mem_free) uint8_t *depths = NULL;

	for (size_t depth = 0; depth < groups->depth; depth++) {
		struct labels *labels = &groups->labels[depth];
		if (!labels_may_collide(labels))
			continue;
		CLEANUP(mem_free) bool *used = calloc(labels_count(labels), sizeof(*used));
		depths = depths ?: calloc(count, sizeof(*depths));
		if (!used || !depths)
			return -ENOMEM;
		for (size_t node = 1; node < count; node++) {
			depths[node] = depths[nodes[node].parent] + 1;
			if (depths[node] == depth + 1)
				used[nodes[node].label] = true;
		}
		TRY(labels_tell_apart(labels, used));
	}
	return 0;
}
