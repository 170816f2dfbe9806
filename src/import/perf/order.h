/*
 * perf copies each CPU's buffer in turn, so a file is a series of runs that are each in order of
 * time. This merges the runs where they lie, and so needs no memory for their records.
 */
#pragma once

#include "import/perf/meaning.h"

/* Whole records whose times never step back, but for those that have none. */
struct run {
	int64_t time_ns; /* Of the first. */
	const uint8_t *at;
	const uint8_t *end;
};

/* Zeroed, it is empty. */
struct order {
	VECTOR(struct run) heap;
};

int order_add(struct order *order, struct run run);

/* Sends the records up to and including a time. -EBADMSG leaves the bad one's start in `at`. */
int order_send(struct order *order, int64_t until_ns, struct meaning *meaning, const uint8_t **at);
