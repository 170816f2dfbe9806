#include "collect/users.h"

#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"

static const char path[] = "/etc/passwd";

static int read_names(struct users *users, FILE *file)
{
	struct passwd entry;
	struct passwd *found;
	char line[16384];

	while (fgetpwent_r(file, &entry, line, sizeof(line), &found) == 0) {
		if (users_name(users, entry.pw_uid))
			continue;
		char *name = arena_copy(&users->arena, entry.pw_name, strlen(entry.pw_name));
		if (!name)
			return -ENOMEM;
		TRY(map_put(&users->names, entry.pw_uid, (uintptr_t)name));
	}
	return 0;
}

int users_refresh(struct users *users)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return 0;
	int64_t changed_ns = status.st_ctim.tv_sec * NS_PER_S + status.st_ctim.tv_nsec;
	FILE *file = changed_ns == users->changed_ns ? NULL : fopen(path, "re");
	if (!file)
		return 0;

	users_free(users);
	users->changed_ns = changed_ns;
	int rc = read_names(users, file);
	fclose(file);
	return rc;
}

const char *users_name(const struct users *users, uint32_t uid)
{
	return map_get_pointer(&users->names, uid);
}

void users_free(struct users *users)
{
	map_free(&users->names);
	arena_free(&users->arena);
	*users = (struct users){0};
}
