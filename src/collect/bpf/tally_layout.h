/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A table of sums by owner and subject, in memory that programs and their reader share. It has two
 * sides: the programs fill one for a tick while the reader empties the other.
 */
#pragma once

#include "collect/owner.h"

enum {
	TALLY_ENTRIES = 8192,
	TALLY_INDEX_SIZE = 4 * TALLY_ENTRIES,
	TALLY_SUBJECT_WORDS = 4,
};

/* As an owner's pid, it stands for the processes that found no room. */
#define TALLY_OTHER_PID 0xffffffffU

struct tally_key {
	struct owner owner;
	__u64 subject[TALLY_SUBJECT_WORDS]; /* Each probe has its own meaning for it. */
};

/* Several may have the same key. */
struct tally_entry {
	struct tally_key key;
	__u64 sums[2];
};

struct tally_side {
	__u64 used;		       /* A race can take it past TALLY_ENTRIES. */
	__u16 index[TALLY_INDEX_SIZE]; /* By a key's hash: an entry's number plus one, or 0. */
	struct tally_entry entries[TALLY_ENTRIES];
};

struct tally_table {
	__u64 side; /* The one being filled. */
	__u64 lost;
	struct tally_side sides[2];
};
