/* Reads a range from one tree: a summary for each node that lies within one step, else its rows. */
#pragma once

#include "store/emitter.h"
#include "store/leaf.h"

/* Memory that one walk leaves to the next. Zero it to begin. */
struct walk_space {
	struct leaf *leaf;
	VECTOR(uint64_t) amounts; /* By tuple; all zero between walks. */
	VECTOR(uint32_t) touched;
	VECTOR(uint64_t) columns;
};

struct walk_request {
	struct grid grid;  /* On the segment's own clock. Steps may be empty. */
	size_t first_step; /* The number that the grid's first step has in the scan. */
	bool levels;	   /* Give a gauge's every row, with its span in wall time. */
};

int walk_tree(const struct node *root, const struct walk_request *request, struct walk_space *space,
	      struct emitter *emitter);
void walk_space_free(struct walk_space *space);
