/* Listing a folder that is named relative to another. */
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

/* NULL, with errno set, on failure. */
static inline DIR *folder_open(int dir, const char *path)
{
	int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	if (!folder && fd >= 0)
		close(fd);
	return folder;
}

/* Suits CLEANUP. */
static inline void folder_close(DIR **folder)
{
	if (*folder)
		closedir(*folder);
}
