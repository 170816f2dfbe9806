#include "collect/exclusions.h"

#include <fnmatch.h>

static const char *escape(struct arena *arena, const char *path)
{
	char *glob = arena_alloc(arena, 2 * strlen(path) + 1);

	for (char *at = glob; at && *path; *at++ = *path++)
		if (strchr("*?[\\", *path))
			*at++ = '\\';
	return glob;
}

/* `start` is a plain path, and `rest` a glob. */
static int keep(struct exclusions *list, const char *start, const char *rest)
{
	start = escape(&list->arena, strcmp(start, "/") ? start : "");
	char *glob = start ? arena_printf(&list->arena, "%s%s", start, rest) : NULL;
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
	for (size_t length = strlen(glob); length; length--) {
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
	/* A path such as /data[1] means itself too. */
	return keep(list, "", glob) < 0 || keep(list, glob, "") < 0 || keep_resolved(list, glob) < 0
		       ? error_memory(err)
		       : 0;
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
