/*
 * Which processes were a task's. Only a run's stream says so, and a recorder's is read in its
 * place, so the recorder's processes take their job and task from here.
 */
#pragma once

#include "store/segment.h"

struct member {
	const struct segment *run;
	const struct table *processes;
	size_t row;
};

/* Zero it to begin. */
struct members {
	VECTOR(struct member) list;
	struct map index;
	bool incomplete; /* Some run could not name all its processes. */
};

/* Of runs that share a process, the outer one keeps it. */
int members_add_run(struct members *members, struct segment *run, struct error *err);
/* The same process as a row of another segment's processes, or NULL. */
const struct member *members_find(const struct members *members, const struct segment *segment,
				  const struct table *processes, size_t row);
void members_free(struct members *members);

static inline bool is_task_dimension(const struct dimension_def *def)
{
	return strcmp(def->name, "job") == 0 || strcmp(def->name, "task") == 0;
}
