/*
 * Divides run time into user and kernel time as getrusage() does: by the ratio of all the samples
 * that the kernel took of the process, and all to the user if there are none. Adding up the samples
 * themselves would be far off for processes that live less than a kernel tick.
 */
#pragma once

#include "collect/ledger.h"

/* A zeroed one is empty. */
struct split {
	struct map histories;
	uint64_t round;
};

/* Lets the next split_apply() be the process's last. This and the next give 0 or -ENOMEM. */
int split_end(struct split *split, const struct resource *process);
/* Turns the samples in a ledger of processes into times that add up to each entry's run time. */
int split_apply(struct split *split, struct ledger *processes);
void split_free(struct split *split);
