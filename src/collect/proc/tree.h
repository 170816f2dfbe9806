/*
 * CPU usage of this process's descendants, without privileges. Totals come from what the kernel
 * hands each parent at a wait, and are exact if this process is a subreaper. Who used it, and
 * where, is sampled from /proc; the rest is (unattributed).
 */
#pragma once

#include "collect/proc/tasks.h"

/* What the subreaper knows. It keeps this up to date for as long as the collector lives. */
struct family {
	struct cpu_usage reaped; /* Of the children that it has waited for, with all of theirs. */
	struct map strangers;	 /* The pids of its children that are not to be counted. */
};

int proc_tree_open(struct collection *into, const struct family *family, struct collector **out,
		   struct error *err);
