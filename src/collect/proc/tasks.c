#include "collect/proc/tasks.h"

#include <stdio.h>

#include "base/file.h"
#include "base/folder.h"
#include "collect/proc/numbers.h"

#define PF_KTHREAD 0x00200000

/* Numbered as in proc(5). */
enum stat_field {
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_USER = 14,
	STAT_KERNEL,
	STAT_REAPED_USER,
	STAT_REAPED_KERNEL,
	STAT_THREADS = 20,
	STAT_START = 22,
	STAT_RSS = 24,
	STAT_CPU = 39,
};

/* The text lives in `out`; NULL, with errno set, on failure. */
static char *read_text(int proc, pid_t pid, pid_t tid, const char *name, struct buffer *out)
{
	char path[64];

	if (tid)
		snprintf(path, sizeof(path), "%d/task/%d/%s", pid, tid, name);
	else
		snprintf(path, sizeof(path), "%d/%s", pid, name);
	return file_read(proc, path, out) < 0 ? NULL : (char *)out->bytes.items;
}

int proc_read_stat(int proc, pid_t pid, pid_t tid, struct task_stat *out)
{
	CLEANUP(buffer_free) struct buffer buffer = {0};
	char *text = read_text(proc, pid, tid, "stat", &buffer);
	if (!text)
		return -errno;

	/* The name may hold anything, brackets included. */
	const char *name = strchr(text, '(');
	char *name_end = strrchr(text, ')');
	if (!name || !name_end || name_end < name || strnlen(name_end, 3) < 3)
		return -EBADMSG;
	uint64_t fields[STAT_CPU + 1];
	char *at = name_end + 3;
	for (unsigned field = STAT_PARENT; field <= STAT_CPU; field++)
		fields[field] = strtoull(at, &at, 10);

	*out = (struct task_stat){
		.label = {.id = tid ?: pid, .birth_ns = fields[STAT_START] * PROC_TICK_NS},
		.parent = fields[STAT_PARENT],
		.is_zombie = name_end[2] == 'Z',
		.of_kernel = fields[STAT_FLAGS] & PF_KTHREAD,
		.rss_pages = fields[STAT_RSS],
		.threads = fields[STAT_THREADS],
		.cpu = fields[STAT_CPU],
		.own = {.user_ns = fields[STAT_USER] * PROC_TICK_NS,
			.kernel_ns = fields[STAT_KERNEL] * PROC_TICK_NS},
		.reaped = {.user_ns = fields[STAT_REAPED_USER] * PROC_TICK_NS,
			   .kernel_ns = fields[STAT_REAPED_KERNEL] * PROC_TICK_NS},
	};
	memcpy(out->label.name, name + 1, MIN(name_end - name - 1, TASK_NAME_SIZE - 1));
	/* A task that is being removed shows no threads, and zero for much else. */
	return out->threads ? 0 : -ESRCH;
}

int proc_read_schedstat(int proc, pid_t pid, pid_t tid, struct cpu_usage *out)
{
	CLEANUP(buffer_free) struct buffer buffer = {0};
	char *at = read_text(proc, pid, tid, "schedstat", &buffer);
	if (!at)
		return -errno;

	*out = (struct cpu_usage){.time_ns = strtoull(at, &at, 10)};
	out->wait_ns = strtoull(at, &at, 10);
	out->switches = strtoull(at, &at, 10);
	return 0;
}

int proc_read_uid(int proc, pid_t pid, uint32_t *out)
{
	static const char heading[] = "\nUid:";
	CLEANUP(buffer_free) struct buffer buffer = {0};
	const char *text = read_text(proc, pid, 0, "status", &buffer);
	if (!text)
		return -errno;

	const char *line = strstr(text, heading);
	if (!line)
		return -EBADMSG;
	*out = strtoul(line + strlen(heading), NULL, 10);
	return 0;
}

int proc_read_io(int proc, pid_t pid, pid_t tid, struct task_io *out)
{
	CLEANUP(buffer_free) struct buffer buffer = {0};
	const char *text = read_text(proc, pid, tid, "io", &buffer);
	if (!text)
		return -errno;

	*out = (struct task_io){0};
	text_find_number(text, "cancelled_write_bytes:", &out->cancelled_bytes);
	return text_find_number(text, "read_bytes:", &out->read_bytes)
		       ?: text_find_number(text, "write_bytes:", &out->write_bytes);
}

/* 0 for a tree that does not count. `controllers` has commas between them, and is empty for v2. */
static unsigned rank_of_tree(char *controllers)
{
	static const char *const ranked[] = {"name=systemd", "", "pids", "cpu", "memory"};
	unsigned rank = 0;

	for (const char *name; (name = strsep(&controllers, ","));)
		for (unsigned i = rank; i < COUNT_OF(ranked); i++)
			if (strcmp(name, ranked[i]) == 0)
				rank = i + 1;
	return rank;
}

char *proc_read_cgroup(int proc, pid_t pid)
{
	enum { RANK_BITS = 8 };
	CLEANUP(buffer_free) struct buffer buffer = {0};
	char *rest = read_text(proc, pid, 0, "cgroup", &buffer);
	const char *best = NULL;
	uint64_t best_score = 0;

	for (char *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");
		unsigned rank = rank_of_tree(strsep(&line, ":"));
		if (!rank || !line || *line != '/')
			continue;
		uint64_t score = rank;
		for (const char *at = line; *at; at++)
			score += (uint64_t)(at[0] == '/' && at[1]) << RANK_BITS;
		if (score > best_score) {
			best = line;
			best_score = score;
		}
	}
	return best ? strdup(best) : NULL;
}

bool proc_has_our_pids(int proc)
{
	char link[16] = "";

	return readlinkat(proc, "self", link, sizeof(link) - 1) > 0 &&
	       strtol(link, NULL, 10) == getpid();
}

int process_read_clock(pid_t pid, uint64_t *out_ns)
{
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) < 0)
		return -ESRCH;
	*out_ns = used.tv_sec * NS_PER_S + used.tv_nsec;
	return 0;
}

void proc_parse_cpu_columns(char *numbers, uint64_t out_ns[CPU_COLUMN_COUNT])
{
	for (unsigned column = 0; column < CPU_COLUMN_COUNT; column++)
		out_ns[column] = strtoull(numbers, &numbers, 10) * PROC_TICK_NS;
}

int proc_list_threads(int proc, pid_t pid, pid_list *out)
{
	char path[32];

	snprintf(path, sizeof(path), "%d/task", pid);
	CLEANUP(folder_close) DIR *folder = folder_open(proc, path);
	if (!folder)
		return -errno;
	for (struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			TRY(vector_push(out, strtol(entry->d_name, NULL, 10)));
	return 0;
}

int proc_list_children(int proc, pid_t pid, pid_t tid, pid_list *out)
{
	CLEANUP(buffer_free) struct buffer buffer = {0};
	char *at = read_text(proc, pid, tid, "children", &buffer);
	if (!at)
		return -errno;

	for (pid_t child; (child = strtol(at, &at, 10)) > 0;)
		TRY(vector_push(out, child));
	return 0;
}
