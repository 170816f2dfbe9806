/* The paths that are to stay out of the store. A zeroed list is empty. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

struct exclusions {
	VECTOR(const char *) globs;
	struct arena arena;
};

/* A glob that no whole path could match is a usage error. */
int exclusions_add(struct exclusions *list, const char *glob, struct error *err);
/* Whether the path, or a folder that it is in, is excluded. */
bool exclusions_match(const struct exclusions *list, const char *path);
void exclusions_free(struct exclusions *list);
