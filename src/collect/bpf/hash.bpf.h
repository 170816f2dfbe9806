/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Hashing whole words, for the tables that programs keep in arrays. */
#pragma once

#include "collect/bpf/kernel.h"

static __always_inline __u64 hash_step(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

static __always_inline __u64 hash_pair(__u64 first, __u64 second)
{
	return hash_step(hash_step(0, first), second);
}

/* `size` is a constant, and a multiple of eight. */
static __always_inline __u64 hash_words(const void *words, unsigned size)
{
	__u64 hash = 0;

#pragma unroll
	for (unsigned i = 0; i < size / sizeof(__u64); i++)
		/* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the cast misleads it. */
		hash = hash_step(hash, ((const __u64 *)words)[i]);
	return hash;
}
