/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Whom usage is charged to, as BPF programs and collectors outside the kernel both say it. */
#pragma once

#include "collect/task_label.h"

enum {
	/* A cgroup's key is its hierarchy's number, shifted by so much, over its own id. */
	CGROUP_HIERARCHY_SHIFT = 56,
	/* A longer command line is cut. */
	ARGV_MAX_BYTES = 4096,
};

#define UID_UNKNOWN 0xffffffffU

/* One incarnation of a process. It has no padding, so it can be a map's key. Zeroed, it is nobody.
 */
struct owner {
	__u32 pid; /* In the recorder's pid namespace. */
	__u32 uid;
	__u64 birth_ns;
	__u64 cgroup; /* 0 if unknown. */
	char name[TASK_NAME_SIZE];
};
