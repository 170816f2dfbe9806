/* Adds up CPU usage within a tick, so that each tuple gets one row. A zeroed ledger is empty. */
#pragma once

#include "collect/collector.h"

struct ledger_entry {
	struct resource *who;
	struct cpu *cpu; /* NULL for a process. */
	struct cpu_usage usage;
};

struct ledger {
	struct intern keys;
	VECTOR(struct ledger_entry) entries;
};

/* Adds to a thread's entry for a CPU, or with a NULL CPU to a process's. Gives 0 or -ENOMEM. */
int ledger_add(struct ledger *ledger, struct resource *who, struct cpu *cpu,
	       const struct cpu_usage *usage);
/* Writes the entries and empties the ledger. */
void ledger_write(struct ledger *ledger, struct collection *into);
void ledger_free(struct ledger *ledger);
