#include "collect/proc/cgroup_trees.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "collect/proc/mountinfo.h"

#define BASE "sys/fs/cgroup"

enum layout {
	UNIFIED = 1 << 0,
	BESIDE_V1 = 1 << 1, /* The v2 tree of a hybrid host. */
	V1_MEMORY = 1 << 2,
	V1_CPU = 1 << 3,
};

static const struct {
	enum layout layout;
	const char *folder;
} places[] = {
	{V1_MEMORY, BASE "/memory"},
	{V1_CPU, BASE "/cpu"},
	{BESIDE_V1, BASE "/unified"},
};

#define PRESSURE(metric_, name_)                                                   \
	{                                                                          \
		UNIFIED | BESIDE_V1,                                               \
		{                                                                  \
			.metric = METRIC_CGROUP_PRESSURE_##metric_, .name = name_, \
			.key = "total=", .scale = NS_PER_US, .overlaps = true      \
		}                                                                  \
	}

static const struct {
	unsigned layouts;
	struct cgroup_file file;
} files[] = {
	{UNIFIED,
	 {METRIC_CGROUP_MEMORY, "memory.current", "", 1, .is_level = true, .has_children = true}},
	{V1_MEMORY,
	 {METRIC_CGROUP_MEMORY, "memory.usage_in_bytes", "", 1, .is_level = true,
	  .has_children = true}},
	{UNIFIED, {METRIC_CGROUP_THROTTLED, "cpu.stat", "throttled_usec ", NS_PER_US}},
	{V1_CPU, {METRIC_CGROUP_THROTTLED, "cpu.stat", "throttled_time ", 1}},
	{UNIFIED, {METRIC_CGROUP_OOM_KILLS, "memory.events", "oom_kill ", 1, .has_children = true}},
	{V1_MEMORY, {METRIC_CGROUP_OOM_KILLS, "memory.oom_control", "oom_kill ", 1}},
	PRESSURE(CPU, "cpu.pressure"),
	PRESSURE(IO, "io.pressure"),
	PRESSURE(MEMORY, "memory.pressure"),
};

/* cpu/ is often a link to the mount cpu,cpuacct/. */
static const struct mount *find_mount(const struct mountinfo *table, const char *folder)
{
	const struct mount *found = NULL;
	size_t length = strlen(folder);

	VECTOR_EACH(mount, &table->mounts)
		if (strncmp(mount->type, "cgroup", strlen("cgroup")) == 0 &&
		    strncmp(mount->point + 1, folder, length) == 0 &&
		    strchr(",", mount->point[length + 1]))
			found = mount;
	return found;
}

static int describe(const struct collection *into, const struct mountinfo *table,
		    enum layout layout, const char *folder, struct cgroup_tree *tree)
{
	const struct mount *mount = find_mount(table, folder);
	CLEANUP(fd_close) int fd = openat(into->root, folder, O_PATH | O_CLOEXEC);
	struct statfs filesystem = {0};

	fstatfs(fd, &filesystem);
	/* A tree from outside the cgroup namespace has a root of /.., which says nothing. */
	bool is_branch = mount && mount->root[1] && !strstr(mount->root, "/..");
	*tree = (struct cgroup_tree){
		.folder = folder,
		.top = strdup(is_branch ? mount->root : ""),
		.is_live = filesystem.f_type == CGROUP_SUPER_MAGIC ||
			   filesystem.f_type == CGROUP2_SUPER_MAGIC,
	};
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		if (!(files[i].layouts & layout))
			continue;
		struct cgroup_file *file = &tree->files[tree->file_count++];
		*file = files[i].file;
		if (file->metric == METRIC_CGROUP_OOM_KILLS && mount &&
		    strstr(mount->options, "memory_localevents"))
			file->has_children = false;
	}
	return tree->top ? 0 : -ENOMEM;
}

int cgroup_trees_find(const struct collection *into, struct cgroup_tree *trees)
{
	CLEANUP(mountinfo_free) struct mountinfo table = {0};
	bool is_unified = faccessat(into->root, BASE "/cgroup.controllers", F_OK, 0) == 0;
	int count = 0;

	mountinfo_read(&table, into);
	if (is_unified)
		return describe(into, &table, UNIFIED, BASE, trees) ?: 1;
	for (size_t i = 0; i < COUNT_OF(places); i++)
		if (faccessat(into->root, places[i].folder, F_OK, 0) == 0)
			TRY(describe(into, &table, places[i].layout, places[i].folder,
				     &trees[count++]));
	return count;
}
