/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the programs for names and for resident memory tell their readers. */
#pragma once

#include "collect/owner.h"

enum {
	CGROUP_NAME_SIZE = 256,
	CGROUP_MAX_DEPTH = 32,
};

/* One component of a cgroup's path, by the cgroup's key. */
struct cgroup_link {
	__u64 parent; /* 0 for a root. */
	char name[CGROUP_NAME_SIZE];
};

/* Only as much of `words` is sent as there is. */
struct argv_report {
	struct owner owner;
	char words[ARGV_MAX_BYTES];
};

struct rss_report {
	struct owner owner;
	__u64 pages;
};
