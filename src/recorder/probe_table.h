/* The parts of a host's recording, each of which can be chosen, and can fail, by itself. */
#pragma once

#include "collect/collector.h"

typedef int probe_open(struct collection *into, struct collector **out, struct error *err);

struct probe {
	const char *name;    /* As `record --only` takes it. */
	const char *metrics; /* Globs for the metrics' names, with spaces between them. */
	const char *sees;    /* A noun phrase that can follow "cannot see". */
	/* What the kernel must have, as a phrase that can follow "needs". Root goes without saying.
	 */
	const char *needs;
	probe_open *open;
	bool uses_bpf;
	bool serves_others; /* It has no metrics, and is opened wherever BPF is allowed. */

	/* Tried if `open` fails. May be NULL. */
	probe_open *fallback;
	const char *fallback_misses; /* What takes the place of `sees` if the fallback works. */
};

enum { PROBES_MAX = 16 };

/* In the order that they are sampled. The last has no name. */
extern const struct probe probe_table[];

/* Turns a list of names with commas into a set of bits by index. */
int probe_table_select(const char *names, unsigned *out, struct error *err);
bool probe_gives(const struct probe *probe, const char *metric);
