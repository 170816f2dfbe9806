/*
 * Users' names, from /etc/passwd alone: a directory service can hang for minutes, and most likely
 * when there is something to record. A zeroed table is empty.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"

struct users {
	struct map names;
	struct arena arena;
	int64_t changed_ns; /* When the file that was read had last changed. */
};

/* Reads the file if it has changed, which ends the life of earlier names. Gives 0 or -ENOMEM. */
int users_refresh(struct users *users);
/* NULL if the user has no name. */
const char *users_name(const struct users *users, uint32_t uid);
void users_free(struct users *users);
