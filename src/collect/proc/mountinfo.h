/* The table of mounts. A zeroed one is empty. */
#pragma once

#include "base/bytes.h"
#include "collect/collector.h"

struct mount {
	uint64_t id;
	uint64_t device;
	const char *root; /* The folder of the filesystem that is mounted. */
	const char *point;
	const char *type;
	const char *options; /* The filesystem's. */
};

struct mountinfo {
	VECTOR(struct mount) mounts;
	struct buffer text;
};

/* Replaces the table's content, and skips lines that make no sense. Gives 0 or -errno. */
int mountinfo_read(struct mountinfo *table, const struct collection *into);
void mountinfo_free(struct mountinfo *table);
