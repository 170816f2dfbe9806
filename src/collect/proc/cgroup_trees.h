/* Where the cgroup filesystems are mounted, and which of their files hold the metrics. */
#pragma once

#include "collect/collector.h"

struct cgroup_file {
	unsigned metric;
	const char *name;
	const char *key; /* As text_find_number() takes it. */
	uint64_t scale;	 /* To the metric's unit. */
	bool is_level;
	bool has_children; /* Its number includes the children's. */
	bool overlaps;	   /* It grows whenever a child's does, though it is not their sum. */
};

enum {
	CGROUP_MAX_FILES = 6,
	CGROUP_MAX_TREES = 3,
};

struct cgroup_tree {
	const char *folder; /* Below the system root. */
	char *top;	    /* The path of the cgroup that is mounted there; "" for the root. */
	bool is_live;	    /* It is the kernel's, rather than a copy. */
	struct cgroup_file files[CGROUP_MAX_FILES];
	unsigned file_count;
};

/* Gives the number of trees, or -ENOMEM. The caller frees each `top` even so. */
int cgroup_trees_find(const struct collection *into, struct cgroup_tree *trees);
