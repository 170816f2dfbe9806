#include "collect/command_lines.h"

#include <fcntl.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/owned.h"
#include "collect/proc/tasks.h"

enum { MAX_BYTES = 16 << 20 };

struct line {
	uint64_t used;
	size_t size; /* Of this whole block. */
	bool known;
	char text[];
};

struct request {
	int root;
	struct owner owner;
	ssize_t size;
	char words[ARGV_MAX_BYTES];
};

/* A line is kept under the name that it came with, and as the process's latest under none. */
static uint64_t key_of(const struct owner *owner, bool named)
{
	uint64_t process[] = {owner->pid, owner->birth_ns};

	return XXH3_64bits_withSeed(owner->name, named ? strnlen(owner->name, TASK_NAME_SIZE) : 0,
				    XXH3_64bits(process, sizeof(process)) + named);
}

/* `words` is NULL for a line that is unknown. */
static int keep(struct command_lines *table, uint64_t key, const char *words, size_t size)
{
	struct line *line = (struct line *)(uintptr_t)map_remove(&table->lines, key);

	table->bytes -= line ? line->size : 0;
	free(line);
	if (table->bytes > MAX_BYTES)
		return 0;
	while (size && !words[size - 1])
		size--;
	line = owned_get(&table->lines, key, sizeof(*line) + size + 1);
	if (!line)
		return -ENOMEM;
	line->used = table->tick;
	line->size = sizeof(*line) + size + 1;
	line->known = words;
	for (size_t i = 0; i < size; i++)
		line->text[i] = words[i] ?: ' ';
	table->bytes += line->size;
	return 0;
}

int command_lines_learn(struct command_lines *table, const struct owner *owner, const char *words,
			size_t size)
{
	TRY(keep(table, key_of(owner, true), words, size));
	return keep(table, key_of(owner, false), words, size);
}

/* Reading the file waits for the process's memory, which may be locked for ever. */
static void fetch(void *data)
{
	struct request *request = data;
	const struct owner *owner = &request->owner;
	struct task_stat stat;
	char path[32];

	snprintf(path, sizeof(path), "%u/cmdline", owner->pid);
	CLEANUP(fd_close) int proc = openat(request->root, "proc", O_PATH | O_CLOEXEC);
	CLEANUP(fd_close) int fd = openat(proc, path, O_RDONLY | O_CLOEXEC);
	request->size = read(fd, request->words, sizeof(request->words));
	/* By now the pid may be another's, or the process another program or a zombie. */
	if (proc_read_stat(proc, owner->pid, 0, &stat) < 0 ||
	    stat.label.birth_ns / PROC_TICK_NS != owner->birth_ns / PROC_TICK_NS ||
	    (request->size == 0 ? !stat.of_kernel
				: strncmp(stat.label.name, owner->name, TASK_NAME_SIZE) != 0))
		request->size = -1;
}

static int look_up(struct command_lines *table, const struct owner *owner)
{
	struct request request = {.root = table->root, .owner = *owner, .size = -1};

	courier_run(&table->courier, owner->pid, fetch, &request, sizeof(request));
	if (request.size >= 0)
		return command_lines_learn(table, owner, request.words, request.size);

	/* A process that has renamed itself, and is gone, had the same line before. */
	const struct line *latest = map_get_pointer(&table->lines, key_of(owner, false));
	return keep(table, key_of(owner, true), latest ? latest->text : NULL,
		    latest ? strlen(latest->text) : 0);
}

int command_lines_find(struct command_lines *table, const struct owner *owner, const char **out)
{
	uint64_t key = key_of(owner, true);

	if (!map_get(&table->lines, key) && table->bytes <= MAX_BYTES)
		TRY(look_up(table, owner));
	struct line *line = map_get_pointer(&table->lines, key);
	struct line *latest = map_get_pointer(&table->lines, key_of(owner, false));
	/* An unknown line is left to expire, so that it is tried again. */
	if (line && line->known)
		line->used = table->tick;
	if (latest)
		latest->used = table->tick;
	*out = line && line->known ? line->text : NULL;
	return 0;
}

static bool is_stale(const void *record, const void *context)
{
	const struct line *line = record;
	const struct command_lines *table = context;

	return table->tick - line->used > 2;
}

void command_lines_end_tick(struct command_lines *table)
{
	table->tick++;
	owned_drop_if(&table->lines, is_stale, table);
	table->bytes = 0;
	for (size_t i = 0; i < table->lines.capacity; i++) {
		const struct line *line = (void *)(uintptr_t)table->lines.entries[i].value;
		table->bytes += line ? line->size : 0;
	}
}

void command_lines_free(struct command_lines *table)
{
	owned_free(&table->lines);
	courier_free(&table->courier);
}
