#include "base/file.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

int file_map(int fd, struct mapping *out)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return -errno;
	const void *bytes = "";
	if (status.st_size > 0)
		bytes = mmap(NULL, status.st_size, PROT_READ, MAP_SHARED, fd, 0);
	if (bytes == MAP_FAILED)
		return -errno;
	*out = (struct mapping){.bytes = bytes, .size = status.st_size};
	return 0;
}

void file_unmap(struct mapping *mapping)
{
	if (mapping->size)
		munmap((void *)mapping->bytes, mapping->size);
	*mapping = (struct mapping){0};
}

int file_read(int dir, const char *path, struct buffer *out)
{
	CLEANUP(fd_close) int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;

	out->bytes.count = 0;
	for (;;) {
		uint8_t *room = buffer_room(out, 4096);
		if (!room) {
			errno = ENOMEM;
			return -ENOMEM;
		}
		ssize_t got = read(fd, room, out->bytes.capacity - out->bytes.count);
		if (got == 0) {
			*room = '\0';
			return 0;
		}
		if (got > 0)
			out->bytes.count += got;
		else if (errno != EINTR)
			return -errno;
	}
}

int file_write(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t wrote = write(fd, (const char *)bytes + done, size - done);
		if (wrote >= 0)
			done += wrote;
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

int file_make_folders(const char *path)
{
	if (mkdir(path, 0700) == 0 || errno == EEXIST)
		return 0;
	const char *slash = strrchr(path, '/');
	if (errno != ENOENT || !slash || slash == path)
		return -errno;

	CLEANUP(mem_free) char *parent = strndup(path, slash - path);
	if (!parent)
		return -errno;
	TRY(file_make_folders(parent));
	return mkdir(path, 0700) == 0 || errno == EEXIST ? 0 : -errno;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path) < 0 && errno != ENOENT ? -1 : 0;
}

int file_remove_tree(const char *path)
{
	return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) < 0 && errno != ENOENT ? -errno
											: 0;
}
