#include "store/layout.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <xxhash.h>

#include "base/file.h"
#include "store/format.h"

#define FORMAT_FILE "format"
#define FORMAT_TITLE "totup store "

static const char HEX[] = "0123456789abcdef";

enum { STREAM_DIGITS = 2 * sizeof(struct stream_id), SEQUENCE_DIGITS = 8 };

struct store_path layout_stream_path(const char *folder, const struct stream_id *stream)
{
	struct store_path path;
	char *at = stpcpy(stpcpy(path.text, folder), "/");

	for (size_t i = 0; i < sizeof(stream->bytes); i++) {
		*at++ = HEX[stream->bytes[i] >> 4];
		*at++ = HEX[stream->bytes[i] & 15];
	}
	*at = '\0';
	return path;
}

struct store_path layout_segment_path(const char *folder, const struct segment_name *name,
				      char separator, const char *suffix)
{
	struct store_path path = layout_stream_path(folder, &name->stream);
	size_t used = strlen(path.text);

	snprintf(path.text + used, sizeof(path.text) - used, "%c%08" PRIx32 "%s", separator,
		 name->sequence, suffix);
	return path;
}

bool layout_parse_stream(const char *text, struct stream_id *out)
{
	if (strspn(text, HEX) != STREAM_DIGITS)
		return false;
	for (size_t i = 0; i < sizeof(out->bytes); i++)
		out->bytes[i] = (strchr(HEX, text[2 * i]) - HEX) << 4 |
				(strchr(HEX, text[2 * i + 1]) - HEX);
	return true;
}

bool layout_parse_name(const char *text, const char *suffix, struct segment_name *out)
{
	if (layout_parse_stream(text, &out->stream) && text[STREAM_DIGITS] == '-')
		text += STREAM_DIGITS + 1;
	if (strspn(text, HEX) != SEQUENCE_DIGITS || strcmp(text + SEQUENCE_DIGITS, suffix) != 0)
		return false;
	out->sequence = strtoul(text, NULL, 16);
	return true;
}

static uint32_t host_tag(void)
{
	struct utsname names = {0};

	uname(&names);
	return XXH3_64bits(names.nodename, strlen(names.nodename));
}

int layout_new_stream(struct stream_id *out, struct error *err)
{
	uint32_t tag = host_tag();

	if (getentropy(out->bytes, sizeof(out->bytes)) < 0)
		return error_system(err, "cannot get a random stream id");
	memcpy(out->bytes, &tag, sizeof(tag));
	return 0;
}

bool layout_is_local_stream(const struct stream_id *stream)
{
	uint32_t tag = host_tag();

	return memcmp(stream->bytes, &tag, sizeof(tag)) == 0;
}

static int check_format(int store, struct error *err)
{
	CLEANUP(buffer_free) struct buffer content = {0};

	if (file_read(store, FORMAT_FILE, &content) < 0)
		return errno == ENOENT ? error_set(err, -ENOENT, "it is not a totup store")
				       : error_system(err, "cannot read its file " FORMAT_FILE);
	const char *text = (const char *)content.bytes.items;
	char *end = NULL;
	unsigned long version = 0;
	if (strncmp(text, FORMAT_TITLE, strlen(FORMAT_TITLE)) == 0)
		version = strtoul(text + strlen(FORMAT_TITLE), &end, 10);
	if (!version || *end != '\n')
		return error_set(err, -EBADMSG,
				 "its file " FORMAT_FILE " is damaged, or not totup's");
	return version == FORMAT_VERSION ? 0 : refuse_version(version, err);
}

static int open_folder(const char *path, struct error *err)
{
	int store = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return store < 0 ? error_system(err, "cannot open the store %s", path) : store;
}

int layout_open(const char *path, struct error *err)
{
	int store = open_folder(path, err);
	TRY(store);

	int rc = check_format(store, err);
	if (rc == 0)
		return store;
	close(store);
	return error_wrap(err, rc, "cannot read %s", path);
}

/* Racing writers each rename the same content into place. */
static int write_format(int store, struct error *err)
{
	struct stream_id unique;

	TRY(layout_new_stream(&unique, err));
	struct store_path temporary = layout_stream_path(FOLDER_TEMPORARY, &unique);
	CLEANUP(fd_close) int fd = layout_create_locked(store, temporary.text, false, err);
	TRY(fd);
	if (dprintf(fd, FORMAT_TITLE "%d\n", FORMAT_VERSION) < 0)
		return error_system(err, "cannot write %s", temporary.text);
	return layout_publish(store, fd, temporary.text, ".", FORMAT_FILE, err);
}

static int prepare(int store, struct error *err)
{
	static const char *const folders[] = {FOLDER_LIVE, FOLDER_SEGMENTS, FOLDER_BATCHES,
					      FOLDER_TEMPORARY};
	int format = check_format(store, err);

	if (format < 0 && format != -ENOENT)
		return format;
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (mkdirat(store, folders[i], 0700) < 0 && errno != EEXIST)
			return error_system(err, "cannot create %s", folders[i]);
	return format == 0 ? 0 : write_format(store, err);
}

int layout_create(const char *path, struct error *err)
{
	if (file_make_folders(path) < 0)
		return error_system(err, "cannot create the store %s", path);
	int store = open_folder(path, err);
	TRY(store);

	int rc = prepare(store, err);
	if (rc == 0)
		return store;
	close(store);
	return error_wrap(err, rc, "cannot write to the store %s", path);
}

static void directory_close(DIR **directory)
{
	if (*directory)
		closedir(*directory);
}

int layout_list(int store, const char *folder, struct listing *out, struct error *err)
{
	int fd = openat(store, folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return errno == ENOENT ? 0 : error_system(err, "cannot list %s", folder);
	CLEANUP(directory_close) DIR *directory = fdopendir(fd);
	if (!directory) {
		close(fd);
		return error_memory(err);
	}

	for (const struct dirent *entry; errno = 0, entry = readdir(directory);) {
		if (entry->d_name[0] == '.')
			continue;
		const char *name = arena_copy(&out->arena, entry->d_name, strlen(entry->d_name));
		if (!name || vector_push(&out->names, name) < 0)
			return error_memory(err);
	}
	return errno ? error_system(err, "cannot list %s", folder) : 0;
}

void listing_free(struct listing *listing)
{
	vector_free(&listing->names);
	arena_free(&listing->arena);
}

int layout_create_locked(int store, const char *path, bool folder, struct error *err)
{
	int flags = O_NOFOLLOW | O_CLOEXEC | (folder ? O_DIRECTORY : O_RDWR | O_CREAT | O_EXCL);

	/* Another writer may clear the new entry away as abandoned before it is locked. */
	for (;;) {
		struct stat status;
		if (folder && mkdirat(store, path, 0700) < 0)
			return error_system(err, "cannot create %s", path);
		int fd = openat(store, path, flags, 0600);
		if (fd < 0 && folder && errno == ENOENT)
			continue;
		if (fd < 0)
			return error_system(err, "cannot create %s", path);
		/* Where locks do not work, nobody else gets one either, and nothing is cleared. */
		TEMP_FAILURE_RETRY(flock(fd, LOCK_EX));
		if (fstat(fd, &status) < 0 || status.st_nlink)
			return fd;
		close(fd);
	}
}

int layout_publish(int store, int fd, const char *from, const char *folder, const char *to,
		   struct error *err)
{
	if (fsync(fd) < 0)
		return error_system(err, "cannot sync %s", from);
	if (renameat(store, from, store, to) < 0)
		return error_system(err, "cannot rename %s to %s", from, to);
	CLEANUP(fd_close) int parent = openat(store, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (parent < 0 || fsync(parent) < 0)
		return error_system(err, "cannot sync %s", folder);
	return 0;
}
