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
	bool is_zombie;
	bool of_kernel;
	uint64_t rss_pages;
	uint64_t threads;
	uint64_t cpu;		 /* The one that it last ran on. */
	struct cpu_usage own;	 /* User and kernel time, rounded down. */
	struct cpu_usage reaped; /* The same of the children that it has waited for. */
};

/* What a thread has made storage read, and has dirtied or written. */
struct task_io {
	uint64_t read_bytes;
	uint64_t write_bytes;
	uint64_t cancelled_bytes; /* Dirtied, by anyone, and deleted by it before being written. */
};

/* Those of a CPU's line in /proc/stat. */
enum cpu_column {
	CPU_USER,
	CPU_NICE,
	CPU_SYSTEM,
	CPU_IDLE,
	CPU_IOWAIT,
	CPU_IRQ,
	CPU_SOFTIRQ,
	CPU_STEAL,
	CPU_COLUMN_COUNT,
};

typedef VECTOR(pid_t) pid_list;

/* Of one thread, or with a `tid` of 0 of the whole process. */
int proc_read_stat(int proc, pid_t pid, pid_t tid, struct task_stat *out);
/* Run time, wait and switches. */
int proc_read_schedstat(int proc, pid_t pid, pid_t tid, struct cpu_usage *out);
/* The real user id. */
int proc_read_uid(int proc, pid_t pid, uint32_t *out);
/* Of one thread: the process's own file would include the children that it has reaped. */
int proc_read_io(int proc, pid_t pid, pid_t tid, struct task_io *out);
/* The path that task_cgroup() would choose, for the caller to free; NULL on failure. */
char *proc_read_cgroup(int proc, pid_t pid);
/* Whether it is the /proc of the caller's pid namespace. */
bool proc_has_our_pids(int proc);
/* The exact run time of any process in the caller's pid namespace. */
int process_read_clock(pid_t pid, uint64_t *out_ns);
void proc_parse_cpu_columns(char *numbers, uint64_t out_ns[CPU_COLUMN_COUNT]);
/* These two append. */
int proc_list_threads(int proc, pid_t pid, pid_list *out);
int proc_list_children(int proc, pid_t pid, pid_t tid, pid_list *out);
