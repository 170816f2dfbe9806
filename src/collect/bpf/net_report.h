/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the network programs and their reader exchange. The sums are bytes received and sent. */
#pragma once

#include "collect/bpf/tally_layout.h"

enum peer_kind {
	PEER_UNKNOWN,
	PEER_KNOWN,
	PEER_OTHER, /* Stands for those that found no room. */
};

struct peer {
	__u32 address[4]; /* IPv6, or IPv4 mapped into it. */
	__u64 port;	  /* The service's, in host order. */
	__u64 kind;
};
_Static_assert(sizeof(struct peer) == TALLY_SUBJECT_WORDS * sizeof(__u64), "a subject");
