/* The reader's end of a tally, with the programs that fill it. A zeroed one is closed. */
#pragma once

#include "collect/bpf/probes.h"
#include "collect/bpf/tally_layout.h"
#include "collect/collector.h"

struct tally {
	struct probes probes;
	struct tally_table *table;
	uint64_t lost; /* Already written. */
};

/* The process is NULL for (unattributed), or may be &resource_other. Gives 0 or -ENOMEM. */
typedef int tally_visit(void *context, struct resource *process, const void *subject,
			const uint64_t sums[2]);

/* Comes once the programs are loaded. */
int tally_map(struct tally *tally, struct error *err);
/* Drops what has gathered so far. */
void tally_begin(struct tally *tally);
/* Visits what has gathered since the last call, and writes totup.lost_events. */
int tally_drain(struct tally *tally, struct collection *into, tally_visit *visit, void *context,
		struct error *err);
void tally_close(struct tally *tally);
