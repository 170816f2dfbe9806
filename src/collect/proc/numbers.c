#include "collect/proc/numbers.h"

#include <ctype.h>

#include "base/file.h"

int text_find_number(const char *text, const char *key, uint64_t *out)
{
	const char *at = text;

	while ((at = strstr(at, key)) && at > text && !isspace((uint8_t)at[-1]))
		at++;
	if (!at)
		return -ENOENT;
	at += strlen(key);
	at += strspn(at, " \t");
	if (!isdigit((uint8_t)*at))
		return -EBADMSG;
	*out = strtoull(at, NULL, 10);
	return *out > INT64_MAX ? -EBADMSG : 0;
}

int file_find_number(int dir, const char *path, const char *key, struct buffer *scratch,
		     uint64_t *out)
{
	TRY(file_read(dir, path, scratch));
	return text_find_number((char *)scratch->bytes.items, key, out);
}
