/*
 * Usage: ping_pong ROUNDS. Two processes on one CPU pass a byte to and fro. Prints the nanoseconds
 * per context switch of each round. With `--hold-empty TRACEPOINT` it attaches an empty BPF program
 * there, prints a line, and waits for a signal.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/macros.h"

enum { TRIPS_PER_ROUND = 500 };

static _Noreturn void hold_empty_program(const char *tracepoint)
{
	const struct bpf_insn return_zero[] = {
		{.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0},
		{.code = BPF_JMP | BPF_EXIT},
	};
	int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "empty", "Dual MIT/GPL",
				    return_zero, COUNT_OF(return_zero), NULL);

	if (program < 0 || bpf_raw_tracepoint_open(tracepoint, program) < 0)
		err(EXIT_FAILURE, "cannot attach the empty program");
	fputs("attached\n", stderr);
	for (;;)
		pause();
}

static void stay_on_last_cpu(void)
{
	cpu_set_t cpus;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	for (int cpu = 0; CPU_COUNT(&cpus) > 1; cpu++)
		CPU_CLR(cpu, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

int main(int argc, char **argv)
{
	int there[2];
	int back[2];
	char byte = 0;

	if (argc == 3 && strcmp(argv[1], "--hold-empty") == 0)
		hold_empty_program(argv[2]);
	if (argc != 2)
		errx(EXIT_FAILURE, "usage: ping_pong ROUNDS|--hold-empty TRACEPOINT");
	stay_on_last_cpu();
	if (pipe(there) < 0 || pipe(back) < 0)
		err(EXIT_FAILURE, "pipe");
	if (fork() == 0) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
		return EXIT_SUCCESS;
	}

	close(back[1]);
	for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
		int64_t start_ns = clock_read_ns(CLOCK_MONOTONIC);
		for (int trip = 0; trip < TRIPS_PER_ROUND; trip++)
			if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
				err(EXIT_FAILURE, "ping-pong");
		printf("%.1f\n",
		       (double)(clock_read_ns(CLOCK_MONOTONIC) - start_ns) / (2 * TRIPS_PER_ROUND));
	}
	close(there[1]);
	wait(NULL);
	return EXIT_SUCCESS;
}
