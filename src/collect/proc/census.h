/* Every process in /proc and what it has done, read once a tick for all who lack BPF. */
#pragma once

#include "collect/proc/tasks.h"

struct census_process {
	struct owner owner;
	int64_t since_ns;
	char *cgroup;
	uint64_t rss_bytes;
	uint32_t cpu;

	/* Since the census before. Neither includes children. */
	struct cpu_usage grown; /* Run time, and its split. */
	struct task_io io;	/* Of the threads that are still there and may be read. */

	uint64_t clock_ns;
	uint64_t kernel_ns; /* Given out so far. */
	uint64_t listed;    /* The last round in which it was there, */
	uint64_t examined;  /* and in which its threads were read. */
};

/* What one thread has used since the census before. Those that ended are one without an id. */
struct census_run {
	struct census_process *process;
	struct task_label thread;
	uint32_t cpu;
	struct cpu_usage usage;
};

struct census {
	VECTOR(struct census_process *) processes;
	VECTOR(struct census_run) runs;

	int proc;
	bool has_our_pids; /* So that system calls can take them. */
	bool is_copy;
	uint64_t round;
	uint64_t collection_round;
	int64_t taken_ns;
	struct map by_pid;
	struct map threads;
	pid_list ids;
};

/* Makes the collection's census, unless it has one. */
int census_open(struct collection *into, struct error *err);
/* Brings it up to date, unless this round of the collectors already has. */
int census_take(struct collection *into, struct error *err);
/* NULL if memory ran out. */
struct resource *census_identify(struct collection *into, const struct census_process *process);
void census_free(struct census *census);
