/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* A system call's number and arguments as it returns. One object serves x86-64 and arm64. */
#pragma once

#include "collect/bpf/kernel.h"

#define TS_COMPAT 0x2
#define PSR_MODE32_BIT 0x10

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

/* NOLINTBEGIN(bugprone-reserved-identifier): libbpf ignores a name from three underscores on. */
struct pt_regs___x86 {
	unsigned long orig_ax, bx, cx, dx, si, di, r10, r8;
};

struct pt_regs___arm64 {
	__u64 regs[31];
	__u64 pstate;
	__u64 orig_x0;
	__s32 syscallno;
};

struct thread_info___x86 {
	__u32 status;
};

struct task_struct___x86 {
	struct thread_info___x86 thread_info;
};
/* NOLINTEND(bugprone-reserved-identifier) */

#pragma clang attribute pop

static __always_inline bool is_x86(void)
{
	return bpf_core_field_exists(struct pt_regs___x86, orig_ax);
}

static __always_inline __u32 syscall_number(void *registers)
{
	struct pt_regs___x86 *x86 = registers;
	struct pt_regs___arm64 *arm = registers;

	return is_x86() ? x86->orig_ax : arm->syscallno;
}

/* Whether the call has the numbers and registers of i386 or of 32-bit Arm. */
static __always_inline bool syscall_is_32_bit(void *registers, struct task_struct *task)
{
	struct task_struct___x86 *x86 = (void *)task;
	struct pt_regs___arm64 *arm = registers;

	return is_x86() ? x86->thread_info.status & TS_COMPAT : arm->pstate & PSR_MODE32_BIT;
}

/* Keeps the compiler from merging loads, each of which needs its own relocation. */
#define REGISTER(field)                 \
	({                              \
		__u64 value_ = (field); \
		barrier_var(value_);    \
		value_;                 \
	})

/* One of the first five arguments. `index` must be a constant. */
static __always_inline __u64 syscall_argument(void *registers, bool is_32_bit, unsigned index)
{
	struct pt_regs___x86 *x86 = registers;
	struct pt_regs___arm64 *arm = registers;
	__u64 value;

	if (!is_x86())
		value = index == 0   ? REGISTER(arm->orig_x0)
			: index == 1 ? REGISTER(arm->regs[1])
			: index == 2 ? REGISTER(arm->regs[2])
			: index == 3 ? REGISTER(arm->regs[3])
				     : REGISTER(arm->regs[4]);
	else if (is_32_bit)
		value = index == 0   ? REGISTER(x86->bx)
			: index == 1 ? REGISTER(x86->cx)
			: index == 2 ? REGISTER(x86->dx)
			: index == 3 ? REGISTER(x86->si)
				     : REGISTER(x86->di);
	else
		value = index == 0   ? REGISTER(x86->di)
			: index == 1 ? REGISTER(x86->si)
			: index == 2 ? REGISTER(x86->dx)
			: index == 3 ? REGISTER(x86->r10)
				     : REGISTER(x86->r8);
	return is_32_bit ? (__u32)value : value;
}
