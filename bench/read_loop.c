/*
 * Usage: read_loop ROUNDS read|write|scatter|other FILE. Prints the CPU time in ns per system call
 * of each round. A read or a write moves one cached byte. `scatter` reads many files in turn, and
 * `other` is a call that has nothing to do with files.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/macros.h"

enum {
	CALLS_PER_ROUND = 500,
	SCATTERED_FILES = 10000,
};

static bool call(char kind, int fd)
{
	char byte = 0;

	if (kind == 'o')
		return getppid() >= 0;
	return (kind == 'w' ? pwrite(fd, &byte, 1, 0) : pread(fd, &byte, 1, 0)) == 1;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(EXIT_FAILURE, "usage: read_loop ROUNDS read|write|scatter|other FILE");
	static int fds[SCATTERED_FILES];
	int files = *argv[2] == 's' ? SCATTERED_FILES : 1;
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){files + 16, files + 16});
	for (int i = 0; i < files; i++) {
		char path[4096];
		snprintf(path, sizeof(path), "%s%d", argv[3], i);
		fds[i] = open(path, O_RDWR | O_CREAT | O_NOATIME, 0600);
		if (fds[i] < 0 || !(call('r', fds[i]) || call('w', fds[i])))
			err(EXIT_FAILURE, "%s", path);
	}

	for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
		int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
		for (int i = 0; i < CALLS_PER_ROUND; i++)
			if (!call(*argv[2], fds[(round * CALLS_PER_ROUND + i) % files]))
				err(EXIT_FAILURE, "%s", argv[2]);
		printf("%.1f\n", (double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) /
					 CALLS_PER_ROUND);
	}
	return EXIT_SUCCESS;
}
