/* What stands in for the BPF collectors of CPU time and resident memory: a census each tick. */
#pragma once

#include "collect/collector.h"

/* The total is that of /proc/stat, and what no living process accounts for is (unattributed). */
int proc_cpu_open(struct collection *into, struct collector **out, struct error *err);
int proc_rss_open(struct collection *into, struct collector **out, struct error *err);
