/* A trace is a folder with a file named "metadata", in which all other files are streams. */
#include "import/ctf/ctf.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "import/ctf/trace.h"

enum { MAX_FILES = 250000 };

struct listing {
	struct arena paths;
	VECTOR(struct ctf_file) files;
	struct ctf_file metadata;
};

static void listing_free(struct listing *listing)
{
	arena_free(&listing->paths);
	vector_free(&listing->files);
}

static void folder_close(DIR **folder)
{
	if (*folder)
		closedir(*folder);
}

static int map_metadata(const char *folder, struct mapping *out, struct error *err)
{
	char path[PATH_MAX + sizeof("/metadata")];

	snprintf(path, sizeof(path), "%s/metadata", folder);
	return ctf_file_map(&(struct ctf_file){.path = path}, out, err);
}

static int read_metadata(const char *folder, struct ctf_metadata *out, struct error *err)
{
	CLEANUP(file_unmap) struct mapping file = {0};

	TRY(map_metadata(folder, &file, err));
	return ctf_metadata_parse(file.bytes, file.size, out, err);
}

static bool probe_folder(const char *path)
{
	CLEANUP(file_unmap) struct mapping file = {0};
	struct error ignored;

	return map_metadata(path, &file, &ignored) == 0 &&
	       ctf_metadata_probe(file.bytes, file.size);
}

/* The chunks and snapshots of one tracing session share its UUID. */
static void folder_key(const char *path, char key[IMPORT_KEY_SIZE])
{
	CLEANUP(ctf_metadata_free) struct ctf_metadata metadata = {0};
	struct error ignored;

	*key = '\0';
	if (read_metadata(path, &metadata, &ignored) == 0 && metadata.has_uuid)
		for (size_t i = 0; i < CTF_UUID_SIZE; i++)
			snprintf(key + 2 * i, 3, "%02x", metadata.uuid[i]);
}

static int list_folder(const char *path, size_t number, struct listing *out, struct error *err)
{
	CLEANUP(folder_close) DIR *folder = opendir(path);
	struct stat status;

	if (!folder)
		return error_system(err, "open %s", path);
	for (struct dirent *entry; (errno = 0, entry = readdir(folder));) {
		if (entry->d_name[0] == '.')
			continue;
		bool found = fstatat(dirfd(folder), entry->d_name, &status, 0) == 0;
		if (!found && errno != ENOENT)
			return error_system(err, "%s", entry->d_name);
		if (!found || !S_ISREG(status.st_mode) || status.st_size == 0)
			continue;
		if (out->files.count == MAX_FILES)
			return error_set(err, -EFBIG, "more files than the limit of %d", MAX_FILES);

		struct ctf_file file = {.folder = number, .size = status.st_size};
		/* Metadata only grows as a session goes on, so the longest describes all of it. */
		if (strcmp(entry->d_name, "metadata") == 0)
			out->metadata = file.size >= out->metadata.size ? file : out->metadata;
		else if (!(file.path = arena_printf(&out->paths, "%s/%s", path, entry->d_name)) ||
			 vector_push(&out->files, file) < 0)
			return error_memory(err);
	}
	return errno ? error_system(err, "read %s", path) : 0;
}

static int by_path(const void *left, const void *right)
{
	return strcmp(((const struct ctf_file *)left)->path,
		      ((const struct ctf_file *)right)->path);
}

static int compile(const char *folder, struct ctf_metadata *metadata, struct ctf_program *program,
		   struct error *err)
{
	TRY(read_metadata(folder, metadata, err));
	if (metadata->domain && strcmp(metadata->domain, "kernel") != 0)
		return error_set(err, -ENODATA, "the trace is not of the kernel but of \"%s\"",
				 metadata->domain);
	TRY(ctf_program_compile(metadata, program, err));
	if (!metadata->domain && !program->types)
		return error_set(err, -ENODATA, "the trace has no events of the kernel");
	return 0;
}

static int read_trace(struct import *import, struct error *err)
{
	CLEANUP(listing_free) struct listing listing = {0};
	CLEANUP(ctf_metadata_free) struct ctf_metadata metadata = {0};
	CLEANUP(ctf_program_free) struct ctf_program program = {0};

	for (size_t i = 0; i < import->folder_count; i++)
		TRY(list_folder(import->folders[i], i, &listing, err));
	vector_sort(&listing.files, by_path);

	int rc = compile(import->folders[listing.metadata.folder], &metadata, &program, err);
	if (rc < 0)
		return error_wrap(err, rc, "metadata");
	return ctf_trace_read(import, &program, listing.files.items, listing.files.count, err);
}

const struct importer ctf_importer = {
	.name = "CTF",
	.probe_folder = probe_folder,
	.folder_key = folder_key,
	.read = read_trace,
};
