/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel's fields for a task's memory, in the manner of kernel.h. */
#pragma once

#include "collect/bpf/kernel.h"

enum {
	MM_FILEPAGES = 0,
	MM_ANONPAGES = 1,
	MM_SHMEMPAGES = 3,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct percpu_counter___memory {
	__s64 count;
};

struct mm_struct___memory {
	struct task_struct *owner; /* Only with CONFIG_MEMCG. */
	unsigned long arg_start;
	unsigned long arg_end;
	struct percpu_counter___memory rss_stat[4];
};

/* Before Linux 6.2. */
struct mm_rss_stat {
	struct {
		__s64 counter;
	} count[4];
};

struct mm_struct___atomic {
	struct mm_rss_stat rss_stat;
};

struct task_struct___memory {
	struct mm_struct___memory *mm;
};

#pragma clang attribute pop

static __always_inline struct mm_struct___memory *task_memory(struct task_struct *task)
{
	return ((struct task_struct___memory *)task)->mm;
}
