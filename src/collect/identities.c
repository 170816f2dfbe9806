#include "collect/identities.h"

#include <stdio.h>
#include <xxhash.h>

#include "base/owned.h"

/* New processes and threads get names of their own up to this burst, and then at this rate. */
enum {
	NEWCOMER_BURST = 32768,
	NEWCOMERS_PER_S = 8192,
};

struct process {
	struct resource resource;
	struct tuple alone;
	struct owner owner;
	uint64_t used; /* The last tick that named it. */
	struct named_cgroup *cgroup;
	char *argv;
	char user[];
};

struct thread_key {
	struct task_label label;
	struct resource *process;
};

static void forgive(struct identities *table, int64_t now_ns)
{
	int64_t period_ns = NS_PER_S / NEWCOMERS_PER_S;
	uint64_t earned = MAX(now_ns - table->forgiven_ns, 0) / period_ns;

	table->forgiven_ns += (int64_t)earned * period_ns;
	table->newcomers -= MIN(earned, table->newcomers);
}

/* Tasks that outlive a tick are always admitted: the kernel bounds their number. */
static bool admit(struct identities *table, uint64_t birth_ns, uint64_t since_ns)
{
	/* What is merged loses its task, so a run relies on ending its ticks early. */
	if (table->task || (int64_t)MAX(birth_ns, since_ns) < table->tick_start_ns)
		return true;
	if (table->newcomers >= NEWCOMER_BURST)
		forgive(table, clock_read_ns(CLOCK_BOOTTIME));
	if (table->newcomers >= NEWCOMER_BURST) {
		table->merged = true;
		return false;
	}
	table->newcomers++;
	return true;
}

int identities_learn_cgroup(struct identities *table, uint64_t key, const char *path)
{
	if (map_get(&table->cgroups, key))
		return 0;
	CLEANUP(mem_free) struct named_cgroup *cgroup = cgroup_name(path);
	if (!cgroup || map_put(&table->cgroups, key, (uintptr_t)cgroup) < 0)
		return -ENOMEM;
	TAKE(cgroup)->used = table->tick;
	return 0;
}

static void mark_changed(struct process *process)
{
	process->resource.memo = process->alone.memo = (struct sink_memo){0};
}

static int find_cgroup(struct identities *table, struct process *process)
{
	uint64_t key = process->owner.cgroup;
	struct resource *resource = &process->resource;

	if (table->witness && !map_get(&table->cgroups, key))
		TRY(table->witness->name_cgroup(table->witness, key));
	process->cgroup = map_get_pointer(&table->cgroups, key);
	if (!process->cgroup)
		return 0;
	resource->parent = &process->cgroup->resource;
	resource->texts[PROCESS_JOB] = table->job ?: process->cgroup->job;
	resource->texts[PROCESS_TASK] = table->task ?: process->cgroup->task;
	mark_changed(process);
	return 0;
}

static int find_argv(struct identities *table, struct process *process)
{
	const char *line;

	if (table->witness)
		TRY(table->witness->catch_up(table->witness));
	TRY(command_lines_find(&table->lines, &process->owner, &line));
	if (!line || (process->argv && strcmp(line, process->argv) == 0))
		return 0;
	free(process->argv);
	process->resource.texts[PROCESS_ARGV] = process->argv = strdup(line);
	mark_changed(process);
	return process->argv ? 0 : -ENOMEM;
}

static struct process *add_process(struct identities *table, uint64_t key,
				   const struct owner *owner, int64_t since_ns)
{
	char number[16];
	const char *user = users_name(&table->users, owner->uid);

	if (!user) {
		snprintf(number, sizeof(number), "%u", owner->uid);
		user = number;
	}
	size_t user_size = strlen(user) + 1;
	struct process *process = owned_get(&table->processes, key, sizeof(*process) + user_size);
	if (!process)
		return NULL;
	table->added++;
	memcpy(process->user, user, user_size);
	process->owner = *owner;
	process->alone.from = &process->resource;
	process->resource = (struct resource){
		.texts = {[PROCESS_COMMAND] = process->owner.name,
			  [PROCESS_USER] = owner->uid == UID_UNKNOWN ? NULL : process->user,
			  [PROCESS_JOB] = table->job,
			  [PROCESS_TASK] = table->task},
		.number = owner->pid,
		.birth = owner->birth_ns,
		.since_ns = since_ns ?: table->tick_start_ns,
	};
	return process;
}

struct resource *identities_process(struct identities *table, const struct task_label *label,
				    uint32_t uid, uint64_t cgroup)
{
	struct owner owner = {
		.pid = label->id, .uid = uid, .birth_ns = label->birth_ns, .cgroup = cgroup};

	memcpy(owner.name, label->name, strnlen(label->name, TASK_NAME_SIZE - 1));
	uint64_t key = XXH3_64bits(&owner, sizeof(owner));
	struct process *process = map_get_pointer(&table->processes, key);
	if (process ? memcmp(&process->owner, &owner, sizeof(owner)) != 0
		    : !admit(table, label->birth_ns, label->since_ns))
		return &resource_other;
	if (!process && !(process = add_process(table, key, &owner, label->since_ns)))
		return NULL;

	if ((int64_t)label->since_ns > process->resource.since_ns) {
		process->resource.since_ns = label->since_ns;
		mark_changed(process);
	}
	if (process->used == table->tick)
		return &process->resource;
	process->used = table->tick;
	if (!process->cgroup && cgroup && find_cgroup(table, process) < 0)
		return NULL;
	if (process->cgroup)
		process->cgroup->used = table->tick;
	return table->with_argv && find_argv(table, process) < 0 ? NULL : &process->resource;
}

int identities_owner(struct identities *table, const struct owner *owner, struct resource **out)
{
	struct task_label label = {.id = owner->pid, .birth_ns = owner->birth_ns};

	memcpy(label.name, owner->name, sizeof(label.name));
	*out = owner->pid ? identities_process(table, &label, owner->uid, owner->cgroup) : NULL;
	return owner->pid && !*out ? -ENOMEM : 0;
}

struct tuple *identities_tuple(struct resource *process)
{
	return &((struct process *)process)->alone;
}

static struct resource *add_thread(struct identities *table, const struct thread_key *key)
{
	int64_t number = intern_add(&table->thread_keys, key, sizeof(*key));
	if (number < 0 || vector_extend(&table->threads, number + 1) < 0)
		return NULL;
	if (table->threads.items[number])
		return table->threads.items[number];

	const struct thread_key *kept = (const void *)table->thread_keys.list.items[number].bytes;
	struct resource *thread = arena_alloc(&table->arena, sizeof(*thread));
	if (!thread)
		return NULL;
	table->added++;
	*thread = (struct resource){
		.parent = key->process,
		.texts[TEXT_NAME] = kept->label.name,
		.number = key->label.id,
		.birth = key->label.birth_ns,
		.since_ns = key->label.since_ns,
	};
	return table->threads.items[number] = thread;
}

struct resource *identities_thread(struct identities *table, const struct task_label *label,
				   struct resource *process)
{
	struct thread_key key = {.label = *label, .process = process};

	if (!process || process == &resource_other)
		return process;
	/* A first thread comes with its process. */
	if (label->id != process->number && !admit(table, label->birth_ns, label->since_ns))
		key.label = (struct task_label){.birth_ns = process->birth, .name = "(other)"};
	return add_thread(table, &key);
}

static bool process_is_idle(const void *record, const void *context)
{
	/* The map frees only the record itself. */
	struct process *process = (struct process *)record;
	const struct identities *table = context;

	if (process->used == table->tick)
		return false;
	free(TAKE(process->argv));
	return true;
}

static bool cgroup_is_idle(const void *record, const void *context)
{
	return ((const struct named_cgroup *)record)->used !=
	       ((const struct identities *)context)->tick;
}

static void forget_idle(struct identities *table)
{
	intern_free(&table->thread_keys);
	vector_free(&table->threads);
	arena_free(&table->arena);
	owned_drop_if(&table->processes, process_is_idle, table);
	owned_drop_if(&table->cgroups, cgroup_is_idle, table);
}

int identities_start_tick(struct identities *table, int64_t start_ns)
{
	forget_idle(table);
	command_lines_end_tick(&table->lines);
	table->tick++;
	table->tick_start_ns = start_ns;
	forgive(table, start_ns);
	table->added = 0;
	table->merged = false;
	return users_refresh(&table->users);
}

void identities_free(struct identities *table)
{
	table->tick++;
	forget_idle(table);
	owned_free(&table->processes);
	owned_free(&table->cgroups);
	command_lines_free(&table->lines);
	users_free(&table->users);
}
