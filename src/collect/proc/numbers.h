/* Numbers in the text files of /proc and /sys. */
#pragma once

#include "base/bytes.h"

/*
 * The number after `key` and any blanks. The key must start a word; "" stands for the text's start.
 * Gives -ENOENT if there is no such key, and -EBADMSG if no number follows.
 */
int text_find_number(const char *text, const char *key, uint64_t *out);
/* The same for a file, which is left in `scratch`. Also gives the errors of reading it. */
int file_find_number(int dir, const char *path, const char *key, struct buffer *scratch,
		     uint64_t *out);
