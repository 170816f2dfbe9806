/* Finds the traces in a tree of folders. */
#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>

#include "import/inflow.h"
#include "import/internal.h"

enum {
	MAX_DEPTH = 16,
	/* So that naming / by mistake ends soon. */
	MAX_FOLDERS = 100000,
};

static const struct importer *folder_importer(const char *path)
{
	const struct importer *const *importer = importers;

	while (*importer && !((*importer)->probe_folder && (*importer)->probe_folder(path)))
		importer++;
	return *importer;
}

const struct importer *file_importer(struct mapping head)
{
	const struct importer *const *importer = importers;

	while (*importer && !((*importer)->probe && (*importer)->probe(head.bytes, head.size)))
		importer++;
	return *importer;
}

static int add_path(struct trace_place *place, const char *path, struct error *err)
{
	char *copy = strdup(path);

	if (copy && vector_push(&place->paths, copy) == 0)
		return 0;
	free(copy);
	return error_memory(err);
}

static int add(struct trace_places *places, const char *path, const struct importer *importer,
	       struct error *err)
{
	if (vector_push(&places->list, (struct trace_place){.importer = importer}) < 0)
		return error_memory(err);
	return add_path(&places->list.items[places->list.count - 1], path, err);
}

/* Adds a folder, to a trace from index `first` on if it is a part of one. */
static int add_folder(struct trace_places *places, size_t first, const char *path,
		      const struct importer *importer, struct error *err)
{
	char key[IMPORT_KEY_SIZE] = "";

	/* A key is costly, and a lone folder needs none. */
	if (places->list.count > first) {
		struct trace_place *lone = &places->list.items[first];
		if (!*lone->key && lone->importer->folder_key && places->list.count == first + 1)
			lone->importer->folder_key(lone->paths.items[0], lone->key);
		if (importer->folder_key)
			importer->folder_key(path, key);
	}
	for (size_t i = first; *key && i < places->list.count; i++)
		if (strcmp(places->list.items[i].key, key) == 0)
			return add_path(&places->list.items[i], path, err);
	TRY(add(places, path, importer, err));
	memcpy(places->list.items[places->list.count - 1].key, key, sizeof(key));
	return 0;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strverscmp((*a)->fts_name, (*b)->fts_name);
}

static void walk_close(FTS **walk)
{
	if (*walk)
		fts_close(*walk);
}

static int search(const char *path, struct trace_places *out, struct error *err)
{
	CLEANUP(walk_close)
	FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
	size_t first = out->list.count;
	size_t folders = 0;

	if (!walk)
		return error_system(err, "%s", path);
	for (FTSENT *entry; (entry = fts_read(walk));) {
		if (entry->fts_info == FTS_DNR)
			return error_set(err, -entry->fts_errno, "%s: %s", entry->fts_path,
					 strerror(entry->fts_errno));
		if (entry->fts_info != FTS_D)
			continue;
		if (++folders > MAX_FOLDERS)
			return error_set(err, -E2BIG,
					 "%s: more than %d folders lie below it: name the trace "
					 "more closely",
					 path, MAX_FOLDERS);
		const struct importer *importer = folder_importer(entry->fts_path);
		if (importer)
			TRY(add_folder(out, first, entry->fts_path, importer, err));
		if (entry->fts_level >= MAX_DEPTH)
			fts_set(walk, entry, FTS_SKIP);
	}
	return 0;
}

static bool is_trace_file(const char *path)
{
	CLEANUP(inflow_drop) struct inflow *inflow = NULL;
	struct error ignored;
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return false;
	CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && inflow_open(fd, (struct mapping){0}, NULL, &inflow, &ignored) == 0 &&
	       file_importer(inflow_head(inflow));
}

static void folder_close(DIR **folder)
{
	if (*folder)
		closedir(*folder);
}

/* Of several, one may well be a copy or an older try, so none is chosen. */
static int add_only_file(const char *path, struct trace_places *out, struct error *err)
{
	CLEANUP(folder_close) DIR *folder = opendir(path);
	char file[PATH_MAX], found[PATH_MAX] = "";

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		snprintf(file, sizeof(file), "%s%s%s", path,
			 path[strlen(path) - 1] == '/' ? "" : "/", entry->d_name);
		if (!is_trace_file(file))
			continue;
		if (*found)
			return error_set(err, -EINVAL,
					 "%s: it holds several traces, so name one, such as %s",
					 path, file);
		memcpy(found, file, sizeof(found));
	}
	if (!*found)
		return error_set(
			err, -ENOENT,
			"%s: no CTF metadata lies in or below this folder, and no trace file in it",
			path);
	return add(out, found, NULL, err);
}

int import_find(const char *path, struct trace_places *out, struct error *err)
{
	size_t first = out->list.count;
	struct stat status;

	if (strcmp(path, "-") == 0)
		return add(out, path, NULL, err);
	if (stat(path, &status) < 0)
		return error_system(err, "%s", path);
	/* Completion in a shell leads people to the one file that they know. */
	if (S_ISREG(status.st_mode) && strcmp(basename(path), "metadata") == 0) {
		size_t size = basename(path) - path;
		CLEANUP(mem_free) char *folder = size ? strndup(path, size) : strdup(".");
		const struct importer *importer = folder ? folder_importer(folder) : NULL;
		if (importer)
			return add(out, folder, importer, err);
	}
	if (!S_ISDIR(status.st_mode))
		return add(out, path, NULL, err);
	TRY(search(path, out, err));
	return out->list.count == first ? add_only_file(path, out, err) : 0;
}

void trace_places_free(struct trace_places *places)
{
	VECTOR_EACH(place, &places->list) {
		VECTOR_EACH(path, &place->paths)
			free(*path);
		vector_free(&place->paths);
	}
	vector_free(&places->list);
}
