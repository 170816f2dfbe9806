#include "store/tree.h"

#include "store/summary.h"

/*
 * A summary is kept only if it spares a reader half its work. The estimate of work is in rows,
 * with this much added for each block.
 */
enum { BLOCK_WORK = 64 };

/* A summary that grows past this is given up, with all above it, to bound the writer's memory. */
enum { MOST_CELLS = 1 << 17 };

/* The node that is being filled at one height. */
struct level {
	struct node children[TREE_FAN_OUT];
	size_t child_count;
	size_t work;
	struct summary summary;
	bool given_up;
};

struct tree {
	const struct metric_def *metric;
	const struct table *tuples;
	struct output *output;
	struct leaf *scratch;
	VECTOR(struct row) waiting;
	struct level levels[TREE_MAX_HEIGHT];
	size_t height;
};

struct tree *tree_new(const struct metric_def *metric, const struct table *tuples,
		      struct output *output, struct leaf *scratch)
{
	struct tree *tree = calloc(1, sizeof(*tree));

	if (!tree)
		return NULL;
	tree->metric = metric;
	tree->tuples = tuples;
	tree->output = output;
	tree->scratch = scratch;
	for (size_t i = 0; i < TREE_MAX_HEIGHT; i++)
		tree->levels[i].summary.type = metric->type;
	return tree;
}

static int write_parent(struct tree *tree, struct level *level, struct node *parent,
			struct error *err)
{
	struct output *output = tree->output;

	*parent = (struct node){.span = level->children[0].span};
	for (size_t i = 1; i < level->child_count; i++)
		parent->span = span_hull(parent->span, level->children[i].span);
	buffer_put(&output->buffer, level->children, level->child_count * sizeof(struct node));
	TRY(output_end_block(output, level->child_count, &parent->children, err));

	size_t entries = summary_entries(&level->summary);
	if (level->given_up || (entries + BLOCK_WORK) * 2 > level->work)
		return 0;
	level->work = entries + BLOCK_WORK;
	if (summary_pack(&output->buffer, &level->summary) < 0)
		return error_memory(err);
	return output_end_block(output, entries, &parent->data, err);
}

static int add_node(struct tree *tree, size_t height, struct node node, size_t work,
		    struct error *err);

static int close_level(struct tree *tree, size_t height, struct error *err)
{
	struct level *level = &tree->levels[height], *above = level + 1;
	struct node node = level->children[0];

	if (level->child_count > 1)
		TRY(write_parent(tree, level, &node, err));
	if (summary_move(&above->summary, &level->summary) < 0)
		return error_memory(err);
	above->given_up |= level->given_up || above->summary.cells.count > MOST_CELLS;
	if (above->given_up)
		summary_free(&above->summary);

	size_t work = level->work;
	level->child_count = level->work = 0;
	level->given_up = false;
	return add_node(tree, height + 1, node, work, err);
}

static int add_node(struct tree *tree, size_t height, struct node node, size_t work,
		    struct error *err)
{
	struct level *level = &tree->levels[height];

	tree->height = MAX(tree->height, height);
	level->children[level->child_count++] = node;
	level->work += work;
	return level->child_count == TREE_FAN_OUT ? close_level(tree, height, err) : 0;
}

/* Puts each CPU's slices together. Each then starts where the last ended, which costs no bits. */
static void order_by_lane(const struct tree *tree, const struct row *rows, size_t count,
			  uint16_t *order)
{
	uint16_t places[256] = {0};
	uint8_t lanes[LEAF_MAX_ROWS];

	for (size_t i = 0; i < count; i++) {
		lanes[i] = table_at(tree->tuples, TUPLE_TO, rows[i].tuple);
		places[lanes[i]]++;
	}
	for (size_t lane = 0, place = 0; lane < COUNT_OF(places); lane++) {
		size_t taken = places[lane];
		places[lane] = place;
		place += taken;
	}
	for (size_t i = 0; i < count; i++)
		order[places[lanes[i]]++] = i;
}

static int add_leaf(struct tree *tree, const struct row *rows, size_t count, struct error *err)
{
	uint16_t order[LEAF_MAX_ROWS];
	bool by_lane = tree->metric->flags & METRIC_EXCLUSIVE && rows[0].extent;

	if (by_lane)
		order_by_lane(tree, rows, count, order);
	struct node leaf = {.span = leaf_pack(&tree->output->buffer, tree->metric->type, rows,
					      by_lane ? order : NULL, count, tree->scratch)};
	TRY(output_end_block(tree->output, count, &leaf.data, err));
	if (summary_add(&tree->levels[0].summary, rows, count, tree->tuples->rows) < 0)
		return error_memory(err);
	return add_node(tree, 0, leaf, count + BLOCK_WORK, err);
}

int tree_add(struct tree *tree, const struct row *rows, size_t count, struct error *err)
{
	while (count) {
		size_t taken = MIN(count, LEAF_MAX_ROWS - tree->waiting.count);
		if (taken == LEAF_MAX_ROWS) {
			TRY(add_leaf(tree, rows, taken, err));
		} else {
			if (vector_reserve(&tree->waiting, LEAF_MAX_ROWS) < 0)
				return error_memory(err);
			memcpy(tree->waiting.items + tree->waiting.count, rows,
			       taken * sizeof(*rows));
			tree->waiting.count = (tree->waiting.count + taken) % LEAF_MAX_ROWS;
			if (!tree->waiting.count)
				TRY(add_leaf(tree, tree->waiting.items, LEAF_MAX_ROWS, err));
		}
		rows += taken;
		count -= taken;
	}
	return 0;
}

int tree_finish(struct tree *tree, struct node *root, struct error *err)
{
	if (tree->waiting.count)
		TRY(add_leaf(tree, tree->waiting.items, tree->waiting.count, err));
	for (size_t height = 0; height < tree->height || tree->levels[height].child_count > 1;
	     height++)
		if (tree->levels[height].child_count)
			TRY(close_level(tree, height, err));
	*root = tree->levels[tree->height].children[0];
	return 0;
}

void tree_free(struct tree *tree)
{
	if (!tree)
		return;
	for (size_t i = 0; i < TREE_MAX_HEIGHT; i++)
		summary_free(&tree->levels[i].summary);
	vector_free(&tree->waiting);
	free(tree);
}
