/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Reads kernel memory by bare address, as fast as the running kernel allows. */
#pragma once

#include "collect/bpf/kernel.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

/* Any of the kernel's types that starts with a 64-bit number would do. */
struct timespec64 {
	__s64 tv_sec;
};

#pragma clang attribute pop

/* Whether the kernel has bpf_rdonly_cast(), as from Linux 6.2. probes_open() sets it. */
const volatile __u32 can_cast SEC(".rodata.peek");

extern void *bpf_rdonly_cast(void *address, __u32 type) __ksym __weak;

/* The word at a kernel address, or 0. With the cast it is one load, and without it a call. */
static __always_inline __u64 peek(__u64 address)
{
	__u64 word;

	if (can_cast) {
		struct timespec64 *typed = bpf_rdonly_cast(
			(void *)address, bpf_core_type_id_kernel(struct timespec64));
		return typed->tv_sec;
	}
	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

/* A narrower field is in the low bits, and wants a cast. */
#define PEEK(address, type, field) peek((address) + bpf_core_field_offset(struct type, field))

/* Without the cast, neighbouring words cost one call together. */
struct window {
	__u64 address;
	__u64 words[4];
};

static __always_inline void window_open(struct window *window, __u64 address)
{
	window->address = address;
	if (!can_cast)
		bpf_probe_read_kernel(window->words, sizeof(window->words), (void *)address);
}

/* The offset is known once the program is loaded, so only one of these branches remains. */
static __always_inline __u64 window_peek(const struct window *window, __u64 offset)
{
#pragma unroll
	for (unsigned i = 0; i < sizeof(window->words) / sizeof(__u64); i++)
		if (!can_cast && offset == i * sizeof(__u64))
			return *(const volatile __u64 *)&window->words[i];
	return peek(window->address + offset);
}

/* Reads a field through a window that was opened at the field `first`. */
#define WINDOW_PEEK(window, type, first, field)                                \
	window_peek(window, (__u64)bpf_core_field_offset(struct type, field) - \
				    bpf_core_field_offset(struct type, first))

/* The verifier allows no arithmetic on a pointer, but the distance of two is a number. */
static __always_inline __u64 distance(const void *from, const void *to)
{
	__u64 bytes = (const char *)to - (const char *)from;

	barrier_var(bytes);
	return bytes;
}
