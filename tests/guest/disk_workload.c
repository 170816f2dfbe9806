/*
 * Usage: disk_workload FILE PAGES NAMES. Writes so many pages from the file's
 * start, one a call, under so many names in turn: writer0, writer1 and so on.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "base/macros.h"

static char page[4096];

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(EXIT_FAILURE, "usage: disk_workload FILE PAGES NAMES");
	long pages = strtol(argv[2], NULL, 10);
	long names = strtol(argv[3], NULL, 10);
	int fd = open(argv[1], O_WRONLY | O_CREAT, 0600);

	for (long i = 0; i < pages; i++) {
		char name[32];
		snprintf(name, sizeof(name), "writer%ld", i % names);
		prctl(PR_SET_NAME, name);
		if (write(fd, page, sizeof(page)) != sizeof(page))
			err(EXIT_FAILURE, "%s", argv[1]);
	}
	return EXIT_SUCCESS;
}
