/* Builds one metric's leaves and the summaries above them, bottom up, as rows arrive. */
#pragma once

#include "store/leaf.h"
#include "store/output.h"
#include "store/table.h"

struct tree;

/* Borrows all four. `tuples` may grow, and holds every tuple that the rows name. */
struct tree *tree_new(const struct metric_def *metric, const struct table *tuples,
		      struct output *output, struct leaf *scratch);
int tree_add(struct tree *tree, const struct row *rows, size_t count, struct error *err);
/* At least one row must have been added. */
int tree_finish(struct tree *tree, struct node *root, struct error *err);
void tree_free(struct tree *tree);
