/* Processes' command lines, as BPF saw them at fork and exec, or else from /proc. */
#pragma once

#include "base/map.h"
#include "collect/courier.h"
#include "collect/owner.h"

/* Zero all but `root` to begin. */
struct command_lines {
	int root; /* The folder that holds proc/. */
	struct map lines;
	size_t bytes;
	uint64_t tick;
	struct courier courier;
};

/* Takes arguments that each end in a NUL. This and the next give 0 or -ENOMEM. */
int command_lines_learn(struct command_lines *table, const struct owner *owner, const char *words,
			size_t size);
/* The line lives until the next call; NULL is unknown. */
int command_lines_find(struct command_lines *table, const struct owner *owner, const char **out);
/* Forgets the lines that nobody has asked for lately. */
void command_lines_end_tick(struct command_lines *table);
void command_lines_free(struct command_lines *table);
