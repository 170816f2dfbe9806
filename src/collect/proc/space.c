#include "collect/proc/space.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "collect/courier.h"
#include "collect/proc/mountinfo.h"

/* These hold no data, or show data that is stored on another filesystem. */
static const char *const ignored_types[] = {
	"autofs",     "binfmt_misc", "bpf",	      "cgroup",
	"cgroup2",    "configfs",    "debugfs",	      "devpts",
	"devtmpfs",   "ecryptfs",    "efivarfs",      "fuse.gvfsd-fuse",
	"fuse.lxcfs", "fuse.portal", "fuse.snapfuse", "fuse.fuse-overlayfs",
	"fusectl",    "hugetlbfs",   "mqueue",	      "nfsd",
	"nsfs",	      "proc",	     "pstore",	      "ramfs",
	"rpc_pipefs", "securityfs",  "selinuxfs",     "squashfs",
	"sysfs",      "tracefs",
};

struct proc_space {
	struct collector collector;
	struct mountinfo table;
	struct courier courier;
};

struct request {
	int root;
	uint64_t mount_id; /* 0 if the table is another mount namespace's. */
	int status;
	struct statfs space;
	char path[PATH_MAX];
};

static bool is_within(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

static bool stores_files(const struct mount *mount)
{
	for (size_t i = 0; i < COUNT_OF(ignored_types); i++)
		if (strcmp(mount->type, ignored_types[i]) == 0)
			return false;
	/* An overlay repeats the filesystem below it, which only a container does not see. */
	if (strcmp(mount->type, "overlay") == 0)
		return strcmp(mount->point, "/") == 0;
	return !is_within(mount->point, "/proc") && !is_within(mount->point, "/sys") &&
	       strcmp(mount->point, "/dev") != 0;
}

/* O_PATH sets off no automount. */
static void measure(void *data)
{
	struct request *request = data;
	struct statx place = {0};

	CLEANUP(fd_close) int fd = openat(request->root, request->path, O_PATH | O_CLOEXEC);
	if (fd >= 0 && request->mount_id)
		statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &place);
	if (place.stx_mask & STATX_MNT_ID && place.stx_mnt_id != request->mount_id)
		request->status = -ENOENT; /* Another mount hides it. */
	else
		request->status = fd < 0 || fstatfs(fd, &request->space) < 0 ? -errno : 0;
}

static int write_mount(struct proc_space *self, const struct mount *mount, struct span tick)
{
	struct collection *into = self->collector.into;
	struct request request = {.root = into->root,
				  .mount_id = into->view == VIEW_OWN ? mount->id : 0};

	if (into->exclusions && exclusions_match(into->exclusions, mount->point))
		return -ENOENT;
	snprintf(request.path, sizeof(request.path), "%s%s",
		 into->view == VIEW_HOST ? "proc/1/root" : ".", mount->point);
	TRY(courier_run(&self->courier, mount->device, measure, &request, sizeof(request)));
	TRY(request.status);

	const struct statfs *space = &request.space;
	struct tuple tuple = {.from = &(struct resource){.texts[TEXT_NAME] = mount->point}};
	if (space->f_blocks)
		sink_level(into->sink, METRIC_FS_USED, &tuple, tick.start_ns, tick.end_ns,
			   (int64_t)(excess(space->f_blocks, space->f_bfree) * space->f_frsize));
	return 0;
}

/* A filesystem goes by its widest mount, and of those by the one with the shortest path. */
static int by_preference(const void *left, const void *right)
{
	const struct mount *a = left;
	const struct mount *b = right;

	return COMPARE(a->device, b->device)		      ?:
	       COMPARE(strlen(a->root), strlen(b->root))   ?:
	       COMPARE(strlen(a->point), strlen(b->point)) ?:
							     COMPARE(a->id, b->id);
}

static int sample(struct collector *collector, struct span tick, struct error *err)
{
	struct proc_space *self = (struct proc_space *)collector;
	const struct mount *written = NULL;

	if (mountinfo_read(&self->table, collector->into) < 0)
		collection_note_unreadable(collector->into, METRIC_FS_USED, "the table of mounts");
	vector_sort(&self->table.mounts, by_preference);
	VECTOR_EACH(mount, &self->table.mounts) {
		if ((written && written->device == mount->device) || !stores_files(mount))
			continue;
		int rc = write_mount(self, mount, tick);
		if (rc == 0)
			written = mount;
		else if (rc != -ENOENT)
			collection_note_unreadable(collector->into, METRIC_FS_USED,
						   "a mount that was closed or did not answer");
	}
	return 0;
}

static void drop(struct collector *collector)
{
	struct proc_space *self = (struct proc_space *)collector;

	mountinfo_free(&self->table);
	courier_free(&self->courier);
	free(self);
}

int proc_space_open(struct collection *into, struct collector **out, struct error *err)
{
	static const struct collector_ops ops = {.sample = sample, .drop = drop};
	struct proc_space *self = collector_new(into, &ops, sizeof(*self));
	if (!self)
		return error_memory(err);

	int rc = mountinfo_read(&self->table, into);
	return collector_hand_over(&self->collector,
				   check_readable(rc, "the table of mounts in /proc", err), out);
}
