/* The reader's side of the slots: whose they are, and how far each has been read. */
#pragma once

#include "collect/bpf/file_tally.h"

/* The owner fills in the first three and zeroes the rest. */
struct file_slots {
	struct collection *into;
	const struct file_slot *mapped;
	size_t count;

	struct file_mirror *mirrors;
	size_t name_bytes;
	uint32_t own_pid;
	struct file_tally tally;
};

/* All give 0 or -ENOMEM. */
int file_slots_init(struct file_slots *slots);
/* Takes the next claim from the ring. */
int file_slots_hand_over(struct file_slots *slots, const struct file_claim *claim);
/*
 * Adds the slots' growth to the tally, once a tick, after all claims have been voided. A slot whose
 * latest claim is still in the ring is left to file_slots_hand_over().
 */
int file_slots_read(struct file_slots *slots);
void file_slots_free(struct file_slots *slots);
