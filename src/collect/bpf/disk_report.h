/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the disk programs and their reader exchange. */
#pragma once

#include "collect/bpf/tally_layout.h"

enum disk_topic {
	/* The sums are a count of requests, which a merge lowers, and bytes. */
	TOPIC_READS,
	TOPIC_WRITES,
	/* The sums are a count of requests and their time in all. */
	TOPIC_LATENCY,
};

struct disk_subject {
	char name[24];
	__u32 topic;
	__u32 bucket; /* Keeps latencies of different sizes apart. */
};
_Static_assert(sizeof(struct disk_subject) == TALLY_SUBJECT_WORDS * sizeof(__u64), "a subject");

struct disk_settings {
	__u64 page_shift;
};
