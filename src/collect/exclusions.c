#include "collect/exclusions.h"

#include <fnmatch.h>

static int keep(struct exclusions *list, const char *start, const char *rest)
{
	char *glob = arena_printf(&list->arena, "%s%s", strcmp(start, "/") ? start : "", rest);
	if (!glob)
		return -ENOMEM;

	/* No path ends in a slash, and a folder stands for all that is in it anyway. */
	for (size_t length = strlen(glob); length && glob[length - 1] == '/';)
		glob[--length] = '\0';
	return vector_push(&list->globs, glob);
}

/* The kernel's paths have no links in them, so /var/run/secrets would never match as it is. */
static int keep_resolved(struct exclusions *list, const char *glob)
{
	for (size_t length = strcspn(glob, "*?[\\"); length; length--) {
		if (glob[length] && glob[length] != '/')
			continue;
		const char *start = arena_copy(&list->arena, glob, length);
		if (!start)
			return -ENOMEM;
		CLEANUP(mem_free) char *resolved = realpath(start, NULL);
		if (resolved)
			return strcmp(resolved, start) ? keep(list, resolved, glob + length) : 0;
	}
	return 0;
}

int exclusions_add(struct exclusions *list, const char *glob, struct error *err)
{
	if (*glob != '/' && *glob != '*')
		return error_usage(
			err, "--exclude-path takes whole paths, so '%s' must start with / or *",
			glob);
	return keep(list, "", glob) < 0 || keep_resolved(list, glob) < 0 ? error_memory(err) : 0;
}

bool exclusions_match(const struct exclusions *list, const char *path)
{
	VECTOR_EACH(glob, &list->globs)
		if (fnmatch(*glob, path, FNM_LEADING_DIR) == 0)
			return true;
	return false;
}

void exclusions_free(struct exclusions *list)
{
	vector_free(&list->globs);
	arena_free(&list->arena);
}
