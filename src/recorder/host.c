#include "recorder/host.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "collect/proc/tasks.h"

/* The inode of the pid namespace that holds all others; the kernel fixes it. */
#define FIRST_PID_NAMESPACE 0xEFFFFFFCU

const char *host_root(void)
{
	const char *root = getenv("TOTUP_SYSROOT");

	return root && *root ? root : "/";
}

static bool read_line(int root, const char *path, char *out, size_t size)
{
	CLEANUP(buffer_free) struct buffer buffer = {0};

	if (file_read(root, path, &buffer) < 0)
		return false;
	const char *text = (char *)buffer.bytes.items;
	snprintf(out, size, "%.*s", (int)strcspn(text, "\n"), text);
	return true;
}

void host_identify(int root, struct origin *origin)
{
	if (!read_line(root, "proc/sys/kernel/hostname", origin->host, sizeof(origin->host)))
		gethostname(origin->host, sizeof(origin->host) - 1);
	read_line(root, "proc/sys/kernel/random/boot_id", origin->boot, sizeof(origin->boot));

	struct stat namespace;
	origin->partial |= stat("/proc/self/ns/pid", &namespace) == 0 &&
			   namespace.st_ino != FIRST_PID_NAMESPACE;
}

void host_trace_ancestry(struct origin *origin)
{
	enum { PID_BITS = 22 };
	CLEANUP(fd_close) int proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct task_stat stat;

	origin->owner = getpid();
	for (pid_t pid = getpid(); origin->ancestor_count < ORIGIN_MAX_ANCESTORS && pid > 0 &&
				   proc_read_stat(proc, pid, 0, &stat) == 0;
	     pid = stat.parent) {
		uint64_t identity = stat.label.birth_ns / PROC_TICK_NS << PID_BITS | pid;
		if (pid == getpid())
			origin->owner = identity;
		else
			origin->ancestors[origin->ancestor_count++] = identity;
	}
}

/* The best of a few tries, since this thread may be preempted between two clocks. */
static int64_t clock_difference_ns(clockid_t ahead, clockid_t behind)
{
	int64_t best_ns = 0;
	int64_t least_doubt_ns = INT64_MAX;

	for (unsigned try = 0; try < 5; try++) {
		int64_t before_ns = clock_read_ns(behind);
		int64_t ahead_ns = clock_read_ns(ahead);
		int64_t doubt_ns = clock_read_ns(behind) - before_ns;
		if (doubt_ns < least_doubt_ns) {
			least_doubt_ns = doubt_ns;
			best_ns = ahead_ns - before_ns - doubt_ns / 2;
		}
	}
	return best_ns;
}

int64_t host_wall_offset_ns(void)
{
	return clock_difference_ns(CLOCK_REALTIME, CLOCK_BOOTTIME);
}

int64_t host_suspended_ns(void)
{
	return clock_difference_ns(CLOCK_BOOTTIME, CLOCK_MONOTONIC);
}
