#include "query/arrange.h"

#include <math.h>

struct arranger {
	const struct arrangement *given;
	struct answer *answer;
	const struct trie_node *nodes;
	/* Slot n's children are children[firsts[n]] up to children[firsts[n + 1]]. */
	uint32_t *firsts;
	/* Keyed by the first metric, highest first and unknown last. Only ties need more. */
	struct keyed *children;
};

struct siblings {
	const struct arranger *arranger;
	struct labels *labels;
};

static int compare_siblings(const void *left, const void *right, void *context)
{
	const struct keyed *a = left, *b = right;
	const struct siblings *siblings = context;

	if (a->key != b->key)
		return COMPARE(a->key, b->key);
	const struct trie_node *nodes = siblings->arranger->nodes;
	const long double *values = siblings->arranger->given->tallies[0].values.items;
	return COMPARE(values[b->value], values[a->value])
		       ?: labels_compare(siblings->labels, nodes[a->value].label,
					 nodes[b->value].label);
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
		child += child + 1 < count &&
			 compare_siblings(&heap[child + 1], &heap[child], siblings) > 0;
		if (compare_siblings(&heap[child], &heap[at], siblings) <= 0)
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
		if (items[i].key <= items[0].key &&
		    compare_siblings(&items[i], &items[0], siblings) < 0) {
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
			qsort_r(items + first, end - first, sizeof(*items), compare_siblings,
				siblings);
	}
	return 0;
}

/* A row whose values are the sums over some slots. `place` is a slot of its step and host. */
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
		long double sum = 0;
		bool known = false;
		for (size_t i = 0; i < count; i++) {
			long double value = given->tallies[metric].values.items[slots[i].value];
			if (!isnan(value)) {
				sum += value;
				known = true;
			}
		}
		TRY(vector_push(&answer->values, known ? sum : NAN));
	}
	return 0;
}

static int add_subtree(struct arranger *arranger, uint32_t slot, uint32_t depth)
{
	const struct arrangement *given = arranger->given;
	struct keyed *children = arranger->children + arranger->firsts[slot];
	size_t count = arranger->firsts[slot + 1] - arranger->firsts[slot], ranked = count;

	if (given->shown)
		given->shown[slot] = true;
	TRY(add_row(arranger, depth, depth ? arranger->nodes[slot].label : 0, slot,
		    &(struct keyed){.value = slot}, 1));
	if (!count)
		return 0;

	/* What the source itself merged stands last, and takes no place among the top. */
	for (size_t i = 0; i < ranked; i++)
		if (arranger->nodes[children[i].value].label == LABEL_OTHER)
			swap(&children[i], &children[--ranked]);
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

int arrange_rows(const struct arrangement *arrangement, struct answer *answer)
{
	const struct slots *slots = arrangement->slots;
	const struct trie_node *nodes = slots->trie->nodes.items;
	size_t count = slots_count(slots), first_child = slots->first_total + slots->steps;
	CLEANUP(mem_free) uint32_t *firsts = calloc(count + 2, sizeof(*firsts));
	CLEANUP(mem_free) struct keyed *children = reallocarray(NULL, count, sizeof(*children));

	if (!firsts || !children)
		return -ENOMEM;
	for (size_t slot = first_child; slot < count; slot++)
		firsts[nodes[slot].parent + 2]++;
	for (size_t slot = 1; slot < count; slot++)
		firsts[slot + 1] += firsts[slot];
	for (size_t slot = first_child; slot < count; slot++) {
		double value = (double)arrangement->tallies[0].values.items[slot];
		children[firsts[nodes[slot].parent + 1]++] = (struct keyed){
			isnan(value) ? UINT64_MAX : ~sort_key_real(value + 0.0), slot};
	}

	struct arranger arranger = {arrangement, answer, nodes, firsts, children};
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
