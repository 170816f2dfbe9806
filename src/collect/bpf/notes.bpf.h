/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What one hook remembers for another. A key may go in any of eight places, and takes that of the
 * oldest note there. So the memory is fixed, and a note that nobody comes for just ages out.
 */
#pragma once

#include "collect/bpf/hash.bpf.h"

enum { NOTE_WAYS = 8 };

struct note {
	__u64 key; /* A hash. */
	__u64 time;
	__u64 value;
};

struct note_set {
	struct note ways[NOTE_WAYS];
};

/* Defines a table of `count` notes, a power of two. */
#define NOTES(name, count)                                \
	struct {                                          \
		__uint(type, BPF_MAP_TYPE_ARRAY);         \
		__uint(max_entries, (count) / NOTE_WAYS); \
		__type(key, __u32);                       \
		__type(value, struct note_set);           \
	} name SEC(".maps")

#define NOTE_SET(table, key) \
	bpf_map_lookup_elem(table, &(__u32){(key) % (sizeof(*(table)->max_entries) / sizeof(int))})

/* Both evaluate the key twice. note_find() gives NULL if there is no such note. */
#define note_find(table, key) note_set_find(NOTE_SET(table, key), key)
#define note_put(table, key, time, value) note_set_put(NOTE_SET(table, key), key, time, value)

/* This and the next are global, so that the verifier goes through their loops only once. */
__noinline int note_way(const struct note_set *set, __u64 key)
{
	for (int way = 0; set && way < NOTE_WAYS; way++)
		if (set->ways[way].key == key)
			return way;
	return NOTE_WAYS;
}

__noinline int note_set_put(struct note_set *set, __u64 key, __u64 time, __u64 value)
{
	if (!set)
		return 0;

	__u64 way = (__u32)note_way(set, key);
	if (way >= NOTE_WAYS) {
		__u64 oldest = -1;
		way = 0;
		for (int i = 0; i < NOTE_WAYS && oldest; i++)
			if (set->ways[i].time < oldest) {
				oldest = set->ways[i].time;
				way = i;
			}
	}
	barrier_var(way);
	set->ways[way % NOTE_WAYS] = (struct note){.key = key, .time = time, .value = value};
	return 0;
}

static __always_inline struct note *note_set_find(struct note_set *set, __u64 key)
{
	__u64 way = (__u32)note_way(set, key);

	if (!set || way >= NOTE_WAYS)
		return 0;
	/* Else the verifier may meet the address before the bound. */
	barrier_var(way);
	return &set->ways[way % NOTE_WAYS];
}

static __always_inline void note_erase(struct note *note)
{
	note->key = 0;
	note->time = 0;
}
