/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* How collectors, in the kernel or outside it, say which process or thread they mean. */
#pragma once

#include <linux/types.h>

enum { TASK_NAME_SIZE = 16 };

/* One incarnation. Labels are compared as bytes, so all that is unused must be zero. */
struct task_label {
	__u64 id;	/* A pid or a tid, in the recorder's pid namespace. */
	__u64 birth_ns; /* On the boot clock, as is the next. */
	__u64 since_ns; /* When it took this name. */
	char name[TASK_NAME_SIZE];
};
