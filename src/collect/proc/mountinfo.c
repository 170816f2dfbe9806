#include "collect/proc/mountinfo.h"

#include "base/file.h"

/* A space, a tab, a newline and a backslash come as three octal digits. */
static const char *unescape(char *path)
{
	char *out = path;

	for (const char *in = path; *in; in++) {
		if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
			*out++ = (char)((in[1] & 3) << 6 | (in[2] & 7) << 3 | (in[3] & 7));
			in += 3;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return path;
}

/* ID PARENT MAJOR:MINOR ROOT POINT OPTIONS [TAG]... - TYPE SOURCE OPTIONS */
static bool parse(char *line, struct mount *out)
{
	char *tail = strstr(line, " - ");
	char *fields[5];
	char *rest;

	if (!tail)
		return false;
	*tail = '\0';
	tail += strlen(" - ");
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		if (!(fields[i] = strtok_r(i ? NULL : line, " ", &rest)))
			return false;
	uint64_t major = strtoul(fields[2], &rest, 10);
	*out = (struct mount){
		.id = strtoull(fields[0], NULL, 10),
		.device = major << 32 | strtoul(rest + (*rest == ':'), NULL, 10),
		.root = unescape(fields[3]),
		.point = unescape(fields[4]),
		.options = strrchr(tail, ' ') ?: "",
	};
	out->type = strsep(&tail, " ");
	return *out->point == '/';
}

int mountinfo_read(struct mountinfo *table, const struct collection *into)
{
	const char *path = collection_choose(into, "proc/self/mountinfo", "proc/1/mountinfo");
	struct mount mount;

	table->mounts.count = 0;
	TRY(file_read(into->root, path, &table->text));
	char *rest = (char *)table->text.bytes.items;
	for (char *line; (line = strsep(&rest, "\n"));)
		if (parse(line, &mount))
			TRY(vector_push(&table->mounts, mount));
	return 0;
}

void mountinfo_free(struct mountinfo *table)
{
	vector_free(&table->mounts);
	buffer_free(&table->text);
}
