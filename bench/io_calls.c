/*
 * Usage: io_calls tcp|udp|PATH ROUNDS. Prints the nanoseconds per call of each round: of sends and
 * receives of a byte between two of its own loopback sockets, or of direct reads of a file's first
 * page, which it writes first.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"

enum { CALLS_PER_ROUND = 200 };

static _Alignas(4096) char page[4096];
static struct sockaddr_in address = {.sin_family = AF_INET};
static socklen_t address_size = sizeof(address);
static int ends[2];

static long must(long result)
{
	if (result < 0)
		err(EXIT_FAILURE, "a call failed");
	return result;
}

static void open_sockets(int type)
{
	struct sockaddr *name = (struct sockaddr *)&address;

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	ends[0] = (int)must(socket(AF_INET, type, 0));
	ends[1] = (int)must(socket(AF_INET, type, 0));
	must(bind(ends[1], name, address_size));
	must(getsockname(ends[1], name, &address_size));
	if (type == SOCK_DGRAM)
		return;
	must(listen(ends[1], 1));
	must(connect(ends[0], name, address_size));
	must(setsockopt(ends[0], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
	ends[1] = (int)must(accept(ends[1], NULL, NULL));
}

/* Each of these makes two calls. */
static void use_stream(void)
{
	must(write(ends[0], page, 1));
	must(read(ends[1], page, 1));
}

static void use_datagrams(void)
{
	struct sockaddr_in from;

	must(sendto(ends[0], page, 1, 0, (struct sockaddr *)&address, sizeof(address)));
	must(recvfrom(ends[1], page, 1, 0, (struct sockaddr *)&from, &address_size));
}

static void use_disk(void)
{
	must(pread(ends[0], page, sizeof(page), 0));
	must(pread(ends[0], page, sizeof(page), 0));
}

int main(int argc, char **argv)
{
	void (*use)(void) = use_disk;
	cpu_set_t cpus;

	if (argc != 3)
		errx(EXIT_FAILURE, "usage: io_calls tcp|udp|PATH ROUNDS");
	CPU_ZERO(&cpus);
	CPU_SET(must(sched_getcpu()), &cpus);
	must(sched_setaffinity(0, sizeof(cpus), &cpus));
	if (strcmp(argv[1], "tcp") == 0) {
		open_sockets(SOCK_STREAM);
		use = use_stream;
	} else if (strcmp(argv[1], "udp") == 0) {
		open_sockets(SOCK_DGRAM);
		use = use_datagrams;
	} else {
		ends[0] = (int)must(open(argv[1], O_RDWR | O_CREAT | O_DIRECT, 0600));
		must(write(ends[0], page, sizeof(page)));
	}

	for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
		int64_t start_ns = clock_read_ns(CLOCK_MONOTONIC);
		for (int call = 0; call < CALLS_PER_ROUND; call += 2)
			use();
		printf("%.1f\n",
		       (double)(clock_read_ns(CLOCK_MONOTONIC) - start_ns) / CALLS_PER_ROUND);
	}
	return EXIT_SUCCESS;
}
