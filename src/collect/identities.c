#include "collect/identities.h"

struct key {
	struct task_label label;
	struct resource *process; /* A thread's. */
	uint64_t uid;		  /* A process's. */
};

static struct resource *find_or_add(struct identities *table, const struct key *key)
{
	int64_t number = intern_add(&table->keys, key, sizeof(*key));
	if (number < 0 || vector_extend(&table->resources, number + 1) < 0)
		return NULL;
	if (table->resources.items[number])
		return table->resources.items[number];

	const struct task_label *label = &key->label;
	struct resource *resource = arena_alloc(&table->arena, sizeof(*resource));
	const char *name = arena_copy(&table->arena, label->name, sizeof(label->name));
	if (!resource || !name)
		return NULL;
	*resource = (struct resource){
		.parent = key->process,
		.texts[TEXT_NAME] = name,
		.number = label->id,
		.birth = label->birth_ns,
		.since_ns = label->since_ns,
	};
	return table->resources.items[number] = resource;
}

struct resource *identities_process(struct identities *table, const struct task_label *label,
				    uint32_t uid)
{
	if (table->resources.count == 0 && users_refresh(&table->users) < 0)
		return NULL;
	struct resource *process = find_or_add(table, &(struct key){.label = *label, .uid = uid});
	if (!process || process->texts[PROCESS_USER])
		return process;

	const char *user = users_name(&table->users, uid);
	process->texts[PROCESS_USER] = user ? user : arena_printf(&table->arena, "%u", uid);
	process->texts[PROCESS_JOB] = table->job;
	process->texts[PROCESS_TASK] = table->task;
	return process->texts[PROCESS_USER] ? process : NULL;
}

struct resource *identities_thread(struct identities *table, const struct task_label *label,
				   struct resource *process)
{
	return find_or_add(table, &(struct key){.label = *label, .process = process});
}

int identities_owner(struct identities *table, const struct owner *owner, struct resource **out)
{
	struct task_label label = {.id = owner->pid, .birth_ns = owner->birth_ns};

	memcpy(label.name, owner->name, strnlen(owner->name, sizeof(label.name) - 1));
	*out = owner->pid ? identities_process(table, &label, owner->uid) : NULL;
	return owner->pid && !*out ? -ENOMEM : 0;
}

void identities_forget(struct identities *table)
{
	intern_free(&table->keys);
	vector_free(&table->resources);
	arena_free(&table->arena);
}

void identities_free(struct identities *table)
{
	identities_forget(table);
	users_free(&table->users);
}
