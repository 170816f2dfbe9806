/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the CPU programs and their reader exchange. */
#pragma once

#include "collect/task_label.h"

enum { REPORT_MAX_SHARES = 8 };

enum report_flag {
	/* The process has no thread left. */
	REPORT_ENDED = 1 << 0,
	/* The process is taking a new name or cgroup, which its other threads learn at the next
	 * sweep. */
	REPORT_WANTS_SWEEP = 1 << 1,
};

struct cpu_share {
	__u32 cpu;
	__u32 switches;
	__u64 time_ns;
	__u64 wait_ns;
};

/* One thread's usage since its last report. Only the first `count` shares are sent. */
struct cpu_report {
	struct task_label process;
	struct task_label thread;
	/* The kernel samples these two at its own ticks, so only their ratio means anything. */
	__u64 user_sampled_ns;
	__u64 kernel_sampled_ns;
	__u64 cgroup;
	__u32 uid;
	__u16 flags;
	__u16 count;
	struct cpu_share shares[REPORT_MAX_SHARES];
};

#define REPORT_SIZE(count) \
	(__builtin_offsetof(struct cpu_report, shares) + (count) * sizeof(struct cpu_share))

/* The programs' only global variable. */
struct cpu_control {
	/* Set by the reader before the first sweep. */
	__u64 wake_bytes; /* The ring's fill at which the reader is woken. */
	__u64 root;	  /* The pid whose tree is watched, or 0 for every task. */

	/* Set by the first sweep. Until then the hooks do nothing. */
	__u64 start_ns;

	__u64 lost;
};
