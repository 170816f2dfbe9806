/* The host's CPUs, each discovered when it is first named. A zeroed table is empty. */
#pragma once

#include "base/vector.h"
#include "model/sink.h"

struct cpu {
	struct resource resource;
	uint64_t charged_ns; /* Run time given to threads, in all. */
	char core[24];
	char node[24];
};

struct cpus {
	VECTOR(struct cpu *) by_number;
};

enum { CPUS_LIMIT = 1 << 16 };

/*
 * `root` is the folder that holds sys/. The result lives as long as the table; NULL if memory ran
 * out or the number is not below CPUS_LIMIT.
 */
struct cpu *cpus_get(struct cpus *cpus, int root, uint64_t number);
void cpus_free(struct cpus *cpus);
