/*
 * Uses CPU in known ways, and prints what the kernel says that it used. Its arguments are steps,
 * which it takes in order: `workload name blue pin 1 spin 200 report`. Times are in milliseconds.
 */
#include <err.h>
#include <fcntl.h>
#include <grp.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/macros.h"

static void run_steps(char **steps);

static void must(bool worked, const char *what)
{
	if (!worked)
		err(EXIT_FAILURE, "%s", what);
}

static int number(const char *text)
{
	return (int)strtol(text, NULL, 10);
}

static int64_t used_ns(void)
{
	return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void step_name(char **args)
{
	prctl(PR_SET_NAME, args[0]);
}

static void step_user(char **args)
{
	must(setgroups(0, NULL) == 0 && setgid(number(args[0])) == 0 &&
		     setuid(number(args[0])) == 0,
	     "change user");
}

static void step_pin(char **args)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(number(args[0]), &cpus);
	must(sched_setaffinity(0, sizeof(cpus), &cpus) == 0, "pin");
}

/* Runs in user mode until the thread has used so much more. */
static void step_spin(char **args)
{
	for (int64_t end_ns = used_ns() + number(args[0]) * NS_PER_MS; used_ns() < end_ns;)
		for (volatile int i = 0; i < 100000; i++)
			;
}

/* The same in kernel mode. */
static void step_zero(char **args)
{
	static char block[1 << 20];
	CLEANUP(fd_close) int fd = open("/dev/zero", O_RDONLY);

	for (int64_t end_ns = used_ns() + number(args[0]) * NS_PER_MS; used_ns() < end_ns;)
		must(read(fd, block, sizeof(block)) > 0, "read");
}

/* Makes so many MiB resident, for good. */
static void step_hold(char **args)
{
	must(mmap(NULL, (size_t)number(args[0]) << 20, PROT_READ | PROT_WRITE,
		  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED,
	     "mmap");
}

static void step_sleep(char **args)
{
	usleep(number(args[0]) * 1000);
}

/* Waits until a file exists. */
static void step_await(char **args)
{
	while (access(args[0], F_OK) < 0)
		usleep(20000);
}

static void step_touch(char **args)
{
	must(close(creat(args[0], 0644)) == 0, args[0]);
}

static int64_t timeval_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

/* One line of JSON. The wait is the leader's. */
static void step_report(char **args)
{
	char line[128];
	char *at = line;
	struct rusage own;
	struct rusage reaped;
	FILE *file = fopen("/proc/self/schedstat", "r");

	must(file && fgets(line, sizeof(line), file) && fclose(file) == 0, "schedstat");
	strtoll(at, &at, 10);
	getrusage(RUSAGE_SELF, &own);
	getrusage(RUSAGE_CHILDREN, &reaped);
	printf("{\"pid\": %d, \"time\": %ld, \"wait\": %lld, \"switches\": %ld, \"user\": %ld, "
	       "\"kernel\": %ld, \"reaped_user\": %ld, \"reaped_kernel\": %ld}\n",
	       getpid(), clock_read_ns(CLOCK_PROCESS_CPUTIME_ID), strtoll(at, NULL, 10),
	       own.ru_nvcsw + own.ru_nivcsw, timeval_ns(own.ru_utime), timeval_ns(own.ru_stime),
	       timeval_ns(reaped.ru_utime), timeval_ns(reaped.ru_stime));
	fflush(stdout);
}

static void step_pid(char **args)
{
	dprintf(STDOUT_FILENO, "%d\n", getpid());
}

static void step_exec(char **args)
{
	execvp(args[0], args);
	must(false, args[0]);
}

/* The steps after the "end" that closes those of a child or a thread. */
static char **after_end(char **steps)
{
	for (int depth = 1; *steps && depth; steps++)
		depth += (strcmp(*steps, "fork") == 0 || strcmp(*steps, "threads") == 0) -
			 (strcmp(*steps, "end") == 0);
	return steps;
}

/* fork COUNT AT_ONCE STEPS... end: returns with up to AT_ONCE children still running. */
static void step_fork(char **args)
{
	for (int i = 0; i < number(args[0]); i++) {
		if (i >= number(args[1]))
			wait(NULL);
		pid_t pid = fork();
		must(pid >= 0, "fork");
		if (pid == 0) {
			run_steps(args + 2);
			_exit(EXIT_SUCCESS);
		}
	}
}

static void step_wait(char **args)
{
	while (wait(NULL) > 0)
		;
}

static void *thread_main(void *steps)
{
	run_steps(steps);
	return NULL;
}

/* threads COUNT JOIN STEPS... end: with a JOIN of 1, each ends before the next starts. */
static void step_threads(char **args)
{
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 16);
	pthread_attr_setguardsize(&small, 0);
	for (int i = 0; i < number(args[0]); i++) {
		pthread_t thread;
		must(pthread_create(&thread, &small, thread_main, args + 2) == 0, "thread");
		if (number(args[1]))
			pthread_join(thread, NULL);
	}
}

static void step_pause(char **args)
{
	pause();
}

static const struct step {
	const char *name;
	int arguments; /* -1 for all up to the matching "end". */
	void (*take)(char **args);
} known_steps[] = {
	{"name", 1, step_name},	  {"user", 1, step_user},	 {"pin", 1, step_pin},
	{"spin", 1, step_spin},	  {"zero", 1, step_zero},	 {"sleep", 1, step_sleep},
	{"await", 1, step_await}, {"touch", 1, step_touch},	 {"report", 0, step_report},
	{"exec", 0, step_exec},	  {"fork", -1, step_fork},	 {"wait", 0, step_wait},
	{"pause", 0, step_pause}, {"threads", -1, step_threads}, {"pid", 0, step_pid},
	{"hold", 1, step_hold},
};

static void run_steps(char **steps)
{
	while (*steps && strcmp(*steps, "end") != 0) {
		const struct step *step = known_steps;
		while (strcmp(step->name, *steps) != 0)
			if (++step == known_steps + COUNT_OF(known_steps))
				errx(EXIT_FAILURE, "unknown step %s", *steps);
		step->take(++steps);
		steps = step->arguments < 0 ? after_end(steps) : steps + step->arguments;
	}
}

int main(int argc, char **argv)
{
	run_steps(argv + 1);
	return EXIT_SUCCESS;
}
