#include "store/walk.h"

struct walk {
	const struct walk_request *request;
	struct walk_space *space;
	struct emitter *emitter;
	const struct segment *segment;
	enum metric_type type;
	size_t tuple_count;
	struct span range;
	size_t step; /* The one that space->amounts are for. */
	bool sweep;  /* So many amounts are touched that finding them beats listing them. */
	/* No sound tree has more nodes than fit in its file, so this stops a cycle. */
	size_t nodes_left;
	struct error *err;
};

static struct span step_span(const struct walk *walk, size_t step)
{
	const int64_t *edges = walk->request->grid.edges;

	return (struct span){edges[step], edges[step + 1]};
}

static bool span_within(struct span inner, struct span outer)
{
	return inner.start_ns >= outer.start_ns && inner.end_ns <= outer.end_ns;
}

static size_t list_nonzero(const uint64_t *amounts, size_t count, uint32_t *out)
{
	size_t listed = 0;

#pragma GCC unroll 4
	for (size_t tuple = 0; tuple < count; tuple++) {
		out[listed] = tuple;
		listed += amounts[tuple] != 0;
	}
	return listed;
}

static int flush_amounts(struct walk *walk)
{
	struct walk_space *space = walk->space;
	size_t count = space->touched.count;

	if (walk->sweep) {
		if (vector_reserve(&space->touched, walk->tuple_count + 1) < 0)
			return error_memory(walk->err);
		count = list_nonzero(space->amounts.items, walk->tuple_count, space->touched.items);
	}
	space->touched.count = 0;
	walk->sweep = false;

	/* Growing the groups once is much cheaper than by doubling. */
	struct groups *groups = walk->emitter->binding->selection->request->groups;
	if (groups->trie.nodes.count <= 1 && groups->depth)
		TRY(trie_reserve(&groups->trie, MIN(count, 1 << 16) + 2 * PARTS_AT_ONCE,
				 walk->err));
	return emitter_take_amounts(walk->emitter, walk->request->first_step + walk->step,
				    space->touched.items, count, space->amounts.items);
}

static int enter_step(struct walk *walk, size_t step)
{
	if (step != walk->step && walk->type == TYPE_COUNTER)
		TRY(flush_amounts(walk));
	walk->step = step;
	return 0;
}

/* Adds to the current step. Gives -EBADMSG, with no message, for an unknown tuple. */
static int add_amounts(struct walk *walk, const uint64_t *tuples, const uint64_t *values,
		       size_t count)
{
	struct walk_space *space = walk->space;
	uint64_t *amounts = space->amounts.items;
	size_t limit = walk->tuple_count;

	walk->sweep |= (space->touched.count + count) * 4 > limit;
	if (walk->sweep) {
#pragma GCC unroll 4
		for (size_t i = 0; i < count; i++) {
			if (UNLIKELY(tuples[i] >= limit))
				return -EBADMSG;
			amounts[tuples[i]] += values[i];
		}
		return 0;
	}

	if (vector_reserve(&space->touched, space->touched.count + count + 1) < 0)
		return error_memory(walk->err);
	uint32_t *touched = space->touched.items + space->touched.count;
	for (size_t i = 0; i < count; i++) {
		if (UNLIKELY(tuples[i] >= limit))
			return -EBADMSG;
		*touched = tuples[i];
		touched += (amounts[tuples[i]] == 0) & (values[i] != 0);
		amounts[tuples[i]] += values[i];
	}
	space->touched.count = touched - space->touched.items;
	return 0;
}

static int read_summary(struct walk *walk, struct cursor *in, size_t count)
{
	unsigned width = summary_width(walk->type);
	const uint64_t *columns[SUMMARY_COLUMNS];

	if (count > TABLE_MAX_ROWS)
		return -EBADMSG;
	if (vector_reserve(&walk->space->columns, count * width + 1) < 0)
		return error_memory(walk->err);
	uint64_t *values = walk->space->columns.items;
	for (unsigned i = 0; i < width; i++) {
		column_unpack(in, values + i * count, count);
		columns[i] = values + i * count;
	}
	for (uint64_t i = 0, tuple = 0; i < count; i++)
		values[i] = tuple += values[i];
	if (walk->type == TYPE_COUNTER)
		return add_amounts(walk, values, values + count, count);

	for (size_t i = 0; i < count; i++) {
		uint128_t high = (uint64_t)unzigzag(columns[SUMMARY_SUM_HIGH][i]);
		struct cell cell = {.sum = (int128_t)(high << 64 | columns[SUMMARY_SUM][i]),
				    .weight = columns[SUMMARY_WEIGHT][i],
				    .min = unzigzag(columns[SUMMARY_MIN][i])};
		cell.max = (int64_t)(cell.min + columns[SUMMARY_MAX][i]);
		if (values[i] >= walk->tuple_count)
			return -EBADMSG;
		TRY(emitter_add_cell(walk->emitter, values[i],
				     walk->request->first_step + walk->step, cell,
				     (struct span){0}));
	}
	return 0;
}

/* The length of a row's part in a span, plus its value if it starts there. */
static inline uint64_t amount_within(const struct leaf *leaf, size_t i, struct span span)
{
	int64_t start_ns = (int64_t)leaf->start[i];
	struct span part =
		span_clip((struct span){start_ns, (int64_t)(start_ns + leaf->extent[i])}, span);
	uint64_t starts_here = -(uint64_t)((start_ns >= span.start_ns) & (start_ns < span.end_ns));

	return ((uint64_t)MAX(part.end_ns, part.start_ns) - part.start_ns) +
	       (leaf->value[i] & starts_here);
}

/* Gives one row to each step that it reaches into. */
static int spread_row(struct walk *walk, const struct leaf *leaf, size_t i)
{
	const struct walk_request *request = walk->request;
	uint64_t length_ns = walk->type == TYPE_HISTOGRAM ? 1 : MAX(leaf->extent[i], 1);
	struct span row = {(int64_t)leaf->start[i], (int64_t)(leaf->start[i] + length_ns)};
	int64_t offset_ns = segment_origin(walk->segment)->wall_offset_ns;

	if (leaf->tuple[i] >= walk->tuple_count)
		return -EBADMSG;
	row = span_clip(row, walk->range);
	if (span_empty(row))
		return 0;
	size_t step = span_within(row, step_span(walk, walk->step))
			      ? walk->step
			      : grid_step(request->grid, row.start_ns);
	for (; step < request->grid.steps && step_span(walk, step).start_ns < row.end_ns; step++) {
		struct span part = span_clip(row, step_span(walk, step));
		size_t number = request->first_step + step;
		if (span_empty(part))
			continue;
		TRY(enter_step(walk, step));
		if (walk->type == TYPE_COUNTER)
			TRY(emitter_add_amount(walk->emitter, leaf->tuple[i], number,
					       amount_within(leaf, i, step_span(walk, step))));
		else
			TRY(emitter_add_cell(
				walk->emitter, leaf->tuple[i], number,
				walk->type == TYPE_GAUGE
					? cell_of_level((int64_t)leaf->value[i], span_length(part))
					: cell_of_samples(leaf->extent[i], leaf->value[i]),
				request->levels ? span_shift(part, offset_ns) : part));
	}
	return 0;
}

/* Leaves only the rows that have an amount in the span, with it as their value. Gives their number.
 */
VECTORISED static size_t clip_amounts(struct leaf *leaf, size_t count, struct span span)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		leaf->value[i] = amount_within(leaf, i, span);
	/* Rows in and out of the span come in long runs, so this branch is predicted. */
	for (size_t i = 0; i < count; i++) {
		if (leaf->value[i]) {
			leaf->value[kept] = leaf->value[i];
			leaf->tuple[kept++] = leaf->tuple[i];
		}
	}
	return kept;
}

/* Runs of a counter's rows that stay in the current step are added together. */
static int read_counter_rows(struct walk *walk, struct leaf *leaf, size_t count)
{
	if (walk->request->grid.steps == 1)
		return add_amounts(walk, leaf->tuple, leaf->value,
				   clip_amounts(leaf, count, walk->range));
	for (size_t i = 0; i < count; i++) {
		struct span step = step_span(walk, walk->step);
		size_t first = i;
		for (; i < count && (int64_t)leaf->start[i] >= step.start_ns &&
		       (int64_t)(leaf->start[i] + leaf->extent[i]) < step.end_ns;
		     i++)
			leaf->value[i] += leaf->extent[i];
		if (i > first)
			TRY(add_amounts(walk, leaf->tuple + first, leaf->value + first, i - first));
		if (i < count)
			TRY(spread_row(walk, leaf, i));
	}
	return 0;
}

static int read_leaf(struct walk *walk, const struct node *node, bool whole, struct cursor *in)
{
	struct leaf *leaf = walk->space->leaf;
	size_t count = node->data.count;

	if (count > LEAF_MAX_ROWS)
		return -EBADMSG;
	if (whole && walk->type == TYPE_COUNTER)
		return add_amounts(walk, leaf->tuple, leaf_unpack_amounts(in, count, leaf), count);
	leaf_unpack(in, walk->type, node->span.start_ns, count, leaf);
	if (walk->type == TYPE_COUNTER)
		return read_counter_rows(walk, leaf, count);
	for (size_t i = 0; i < count; i++)
		TRY(spread_row(walk, leaf, i));
	return 0;
}

static int read_data(struct walk *walk, const struct node *node, bool whole)
{
	struct cursor in;

	TRY(segment_block(walk->segment, &node->data, &in, walk->err));
	int rc = node->children.size ? read_summary(walk, &in, node->data.count)
				     : read_leaf(walk, node, whole, &in);
	return rc == -EBADMSG || in.failed ? segment_damage(&node->data, walk->err) : rc;
}

static int visit(struct walk *walk, const struct node *node, unsigned height)
{
	struct cursor in;

	if (span_empty(span_clip(node->span, walk->range)))
		return 0;
	size_t step = grid_step(walk->request->grid, node->span.start_ns);
	bool whole = span_within(node->span, step_span(walk, step)) && !walk->request->levels;
	if (whole)
		TRY(enter_step(walk, step));
	if (!node->children.size || (whole && node->data.size))
		return read_data(walk, node, whole);

	TRY(segment_block(walk->segment, &node->children, &in, walk->err));
	for (struct node child; cursor_left(&in) >= sizeof(child);) {
		if (!height || !walk->nodes_left--)
			return segment_damage(&node->children, walk->err);
		memcpy(&child, cursor_take(&in, sizeof(child)), sizeof(child));
		TRY(visit(walk, &child, height - 1));
	}
	return 0;
}

int walk_tree(const struct node *root, const struct walk_request *request, struct walk_space *space,
	      struct emitter *emitter)
{
	const struct binding *binding = emitter->binding;
	struct walk walk = {
		.request = request,
		.space = space,
		.emitter = emitter,
		.segment = binding->segment,
		.type = binding->metric->type,
		.tuple_count = binding->tuples->rows,
		.range = {request->grid.edges[0], request->grid.edges[request->grid.steps]},
		.nodes_left = binding->segment->size / sizeof(struct node),
		.err = emitter->err,
	};

	space->leaf = space->leaf ?: malloc(sizeof(*space->leaf));
	if (!space->leaf || vector_extend(&space->amounts, walk.tuple_count) < 0)
		return error_memory(walk.err);
	int rc = visit(&walk, root, TREE_MAX_HEIGHT);
	if (rc == 0 && walk.type == TYPE_COUNTER)
		rc = flush_amounts(&walk);
	if (rc < 0)
		space->amounts.count = space->touched.count = 0;
	return rc < 0 ? rc : emitter_flush(emitter);
}

void walk_space_free(struct walk_space *space)
{
	free(space->leaf);
	vector_free(&space->amounts);
	vector_free(&space->touched);
	vector_free(&space->columns);
}
