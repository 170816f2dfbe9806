/* Whole-file input and output. Each function gives 0, or -errno with errno set too. */
#pragma once

#include "base/bytes.h"

struct mapping {
	const uint8_t *bytes; /* Never NULL once mapped, even for an empty file. */
	size_t size;
};

int file_map(int fd, struct mapping *out);
void file_unmap(struct mapping *mapping);

/* Replaces the buffer's content with the file's. A NUL follows it, uncounted. */
int file_read(int dir, const char *path, struct buffer *out);
int file_write(int fd, const void *bytes, size_t size);

/* Like mkdir -p, with mode 0700. */
int file_make_folders(const char *path);
/* Like rm -rf; follows no link. */
int file_remove_tree(const char *path);
