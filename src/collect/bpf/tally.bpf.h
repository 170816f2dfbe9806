/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs' end of a tally. It takes no lock, so it works in an interrupt too. */
#pragma once

#include "collect/bpf/hash.bpf.h"
#include "collect/bpf/tally_layout.h"

enum { TALLY_PROBES = 4 };

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct tally_table));
} tally SEC(".maps");

static __always_inline struct tally_table *tally_table(void)
{
	return bpf_map_lookup_elem(&tally, &(__u32){0});
}

static __always_inline void tally_count_loss(void)
{
	struct tally_table *table = tally_table();

	if (table)
		__sync_fetch_and_add(&table->lost, 1);
}

static __always_inline bool tally_keys_equal(const struct tally_key *a, const struct tally_key *b)
{
	__u64 difference = 0;

#pragma unroll
	for (unsigned i = 0; i < sizeof(*a) / sizeof(__u64); i++)
		difference |= ((const __u64 *)a)[i] ^ ((const __u64 *)b)[i];
	return !difference;
}

static __always_inline void tally_grow(struct tally_entry *entry, __u64 first, __u64 second)
{
	if (first)
		__sync_fetch_and_add(&entry->sums[0], first);
	if (second)
		__sync_fetch_and_add(&entry->sums[1], second);
}

/*
 * Adds to the key's sums. Gives 0 if the key is new and `limit` entries are in use, which keeps the
 * rest for coarser keys. It is global, so that the verifier goes through it only once.
 */
__noinline int tally_add(const struct tally_key *key, __u64 limit, __u64 first, __u64 second)
{
	struct tally_table *table = tally_table();
	if (!table || !key)
		return 0;

	struct tally_side *side = &table->sides[table->side & 1];
	__u64 hash = hash_words(key, sizeof(*key));
	__u16 *slot = 0;
	for (int i = 0; i < TALLY_PROBES; i++, hash >>= 16) {
		/* Keeps the compiler from copying the key to the stack, of which 6.1 has little. */
		barrier();
		slot = &side->index[hash % TALLY_INDEX_SIZE];
		__u64 number = *slot;
		if (!number)
			break;
		struct tally_entry *entry = &side->entries[(number - 1) % TALLY_ENTRIES];
		if (tally_keys_equal(&entry->key, key)) {
			tally_grow(entry, first, second);
			return 1;
		}
	}

	if (side->used >= limit)
		return 0;
	__u64 number = __sync_fetch_and_add(&side->used, 1);
	if (number >= TALLY_ENTRIES)
		return 0;
	struct tally_entry *entry = &side->entries[number];
	barrier();
	entry->key = *key;
	/* The exchange also publishes the key. An entry that loses its slot is still read. */
	__sync_lock_test_and_set(&entry->sums[0], 0);
	tally_grow(entry, first, second);
	*slot = number + 1;
	return 1;
}
