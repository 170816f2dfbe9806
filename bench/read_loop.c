/*
 * Usage: read_loop ROUNDS read|write|other FILE. Prints the nanoseconds per system call of each
 * round. A read or a write moves one cached byte, and `other` is a call that has nothing to do with
 * files.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"

enum {
	CALLS_PER_ROUND = 2000
};

static bool call(char kind, int fd)
{
	char byte = 0;

	if (kind == 'o')
		return getppid() >= 0;
	return (kind == 'r' ? pread(fd, &byte, 1, 0) : pwrite(fd, &byte, 1, 0)) == 1;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(EXIT_FAILURE, "usage: read_loop ROUNDS read|write|other FILE");
	int fd = open(argv[3], O_RDWR | O_CREAT | O_NOATIME, 0600);
	if (fd < 0 || !call('w', fd))
		err(EXIT_FAILURE, "%s", argv[3]);

	for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
		int64_t start_ns = clock_read_ns(CLOCK_MONOTONIC);
		for (int i = 0; i < CALLS_PER_ROUND; i++)
			if (!call(*argv[2], fd))
				err(EXIT_FAILURE, "%s", argv[2]);
		printf("%.1f\n",
		       (double)(clock_read_ns(CLOCK_MONOTONIC) - start_ns) / CALLS_PER_ROUND);
	}
	return EXIT_SUCCESS;
}
