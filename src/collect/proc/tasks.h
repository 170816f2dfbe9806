/*
 * Reads the files of /proc/PID that never wait for the process. `proc` is the open /proc. Each
 * function gives 0 or -errno; any task may vanish at any time.
 */
#pragma once

#include <sys/types.h>

#include "base/vector.h"
#include "collect/collector.h"

/* The unit of /proc's times (USER_HZ), which is fixed by the kernel's interface. */
#define PROC_TICK_NS (10 * NS_PER_MS)

struct task_stat {
	struct task_label label; /* Without since_ns. */
	pid_t parent;
	uint64_t threads;
	uint64_t cpu;		 /* The one that it last ran on. */
	struct cpu_usage own;	 /* User and kernel time, rounded down. */
	struct cpu_usage reaped; /* The same of the children that it has waited for. */
};

typedef VECTOR(pid_t) pid_list;

/* Of one thread, or with a `tid` of 0 of the whole process. */
int proc_read_stat(int proc, pid_t pid, pid_t tid, struct task_stat *out);
/* Run time, wait and switches. */
int proc_read_schedstat(int proc, pid_t pid, pid_t tid, struct cpu_usage *out);
/* The real user id. */
int proc_read_uid(int proc, pid_t pid, uint32_t *out);
/* These two append. */
int proc_list_threads(int proc, pid_t pid, pid_list *out);
int proc_list_children(int proc, pid_t pid, pid_t tid, pid_list *out);
