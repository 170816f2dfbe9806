/*
 * The processes and threads that collectors name, so that all give the sink the same resources.
 * One that a tick does not name is forgotten: nothing depends on seeing an exit. A zeroed table is
 * empty.
 */
#pragma once

#include "base/intern.h"
#include "collect/cgroup_names.h"
#include "collect/command_lines.h"
#include "collect/users.h"

/* Knows what /proc may no longer show. Both give 0 or -ENOMEM. */
struct witness {
	/* Calls identities_learn_cgroup() for the key, if it can. */
	int (*name_cgroup)(struct witness *witness, uint64_t key);
	/* Passes on the command lines that it has seen so far. */
	int (*catch_up)(struct witness *witness);
};

struct identities {
	/* Given to every process. Borrowed; NULL leaves them to the cgroup's path. */
	const char *job;
	const char *task;
	bool with_argv;
	struct witness *witness; /* May be NULL. */

	uint64_t tick;
	int64_t tick_start_ns;
	uint64_t added;	    /* Processes and threads, in this tick. */
	uint64_t newcomers; /* Named lately, and so counted against the limit. */
	int64_t forgiven_ns;
	bool merged; /* The limit has been reached in this tick. */

	struct users users;
	struct command_lines lines;
	struct map cgroups;
	struct map processes;
	struct intern thread_keys;
	VECTOR(struct resource *) threads; /* By key. */
	struct arena arena;
};

/*
 * These two give a resource that lives until the tick ends, or NULL if memory ran out. In a storm
 * of new tasks a process may be &resource_other, and a thread may stand for many of its process.
 */
struct resource *identities_process(struct identities *table, const struct task_label *label,
				    uint32_t uid, uint64_t cgroup);
struct resource *identities_thread(struct identities *table, const struct task_label *label,
				   struct resource *process);
/*
 * The owner's process, which is NULL, for (unattributed), if the owner is nobody, and may be
 * &resource_other under overload. Gives 0 or -ENOMEM.
 */
int identities_owner(struct identities *table, const struct owner *owner, struct resource **out);
/* The tuple of a real process alone, whose memo lasts from tick to tick. */
struct tuple *identities_tuple(struct resource *process);

/* Gives a cgroup's key its path, for as long as every tick uses it. Gives 0 or -ENOMEM. */
int identities_learn_cgroup(struct identities *table, uint64_t key, const char *path);

/* Ends the tick before, if any. Gives 0 or -ENOMEM. */
int identities_start_tick(struct identities *table, int64_t start_ns);
void identities_free(struct identities *table);
