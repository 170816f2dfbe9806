/*
 * The processes and threads that collectors name, so that all give the sink the same resources.
 * Only those of the current tick are kept: nothing depends on seeing an exit. A zeroed table is
 * empty.
 */
#pragma once

#include "base/intern.h"
#include "collect/owner.h"
#include "collect/users.h"
#include "model/sink.h"

struct identities {
	/* Given to every process. Borrowed; NULL is unknown. */
	const char *job;
	const char *task;

	struct users users;
	struct intern keys;
	VECTOR(struct resource *) resources; /* By key. */
	struct arena arena;
};

/* Each result lives until identities_forget(). NULL if memory ran out. */
struct resource *identities_process(struct identities *table, const struct task_label *label,
				    uint32_t uid);
struct resource *identities_thread(struct identities *table, const struct task_label *label,
				   struct resource *process);
/*
 * The owner's process, which is NULL, for (unattributed), if the owner is nobody, and may be
 * &resource_other under overload. Gives 0 or -ENOMEM.
 */
int identities_owner(struct identities *table, const struct owner *owner, struct resource **out);

void identities_forget(struct identities *table);
void identities_free(struct identities *table);
