/* What a cgroup's path says: its systemd unit, its container, and its Slurm job and task. */
#pragma once

#include "model/sink.h"

struct named_cgroup {
	struct resource resource;
	const char *job; /* "" for none, as in the resource. */
	const char *task;
	uint64_t used; /* For its keeper. */
	char texts[];
};

/* One block for free(); NULL if memory ran out. */
struct named_cgroup *cgroup_name(const char *path);
