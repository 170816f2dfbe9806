#include "collect/proc/cgroups.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/folder.h"
#include "base/owned.h"
#include "collect/proc/cgroup_trees.h"
#include "collect/proc/numbers.h"

/* What lies beyond these stays in its ancestors' figures. */
enum {
	MAX_CGROUPS = 1 << 15,
	MAX_DEPTH = 32,
};

struct mark {
	uint64_t value;
	/* Growth that was seen in the children first, and has yet to show here. */
	uint64_t owed;
	bool known;
};

struct cgroup {
	struct named_cgroup *names;
	struct tuple tuple;
	uint64_t round;
	struct mark marks[CGROUP_MAX_FILES];
};

struct proc_cgroups {
	struct collector collector;
	struct cgroup_tree trees[CGROUP_MAX_TREES];
	int tree_count;
	struct map cgroups; /* By tree, path and inode: one that is made again starts from zero. */
	struct buffer text;
	uint64_t round;
	struct span tick; /* Empty for the baseline. */
	struct mark host_kills;
	uint64_t charged_kills;

	const struct cgroup_tree *tree;
	char path[PATH_MAX];
};

/* What a cgroup and its descendants have to show for each file: a level, or growth. */
struct amounts {
	uint64_t of[CGROUP_MAX_FILES];
};

static uint64_t advance(struct mark *mark, uint64_t value)
{
	uint64_t growth = mark->known ? excess(value, mark->value) : 0;

	mark->value = value;
	mark->known = true;
	return growth;
}

/* What remains of `growth` once the parts that others have been charged with are taken off. */
static uint64_t remainder_of(struct mark *mark, uint64_t growth, uint64_t charged)
{
	uint64_t owed = mark->owed + charged;

	mark->owed = excess(owed, growth);
	return excess(growth, owed);
}

static struct cgroup *find_cgroup(struct proc_cgroups *self, uint64_t inode, bool is_new)
{
	uint64_t key = XXH3_64bits_withSeed(self->path, strlen(self->path),
					    inode * CGROUP_MAX_TREES + (self->tree - self->trees));
	struct cgroup *cgroup = owned_get(&self->cgroups, key, sizeof(*cgroup));

	if (!cgroup || cgroup->names)
		return cgroup;
	if (!(cgroup->names = cgroup_name(*self->path ? self->path : "/")))
		return NULL;
	cgroup->tuple.from = &cgroup->names->resource;
	for (unsigned i = 0; i < CGROUP_MAX_FILES; i++)
		cgroup->marks[i].known = is_new;
	return cgroup;
}

/* Gives the files that could be read. Takes those that no child can have changed off `wanted`. */
static unsigned read_files(struct proc_cgroups *self, struct cgroup *cgroup, int folder,
			   unsigned *wanted, struct amounts *amounts)
{
	struct collection *into = self->collector.into;
	unsigned known = 0;

	for (unsigned i = 0; i < self->tree->file_count; i++) {
		const struct cgroup_file *file = &self->tree->files[i];
		struct mark *mark = &cgroup->marks[i];
		uint64_t value;
		if (!(*wanted & 1U << i))
			continue;
		int rc = file_find_number(folder, file->name, file->key, &self->text, &value);
		/* These mean that the controller is off, or that the cgroup has just gone. */
		if (rc < 0 && rc != -ENOENT && rc != -ENODEV && rc != -EOPNOTSUPP) {
			collection_note_unreadable(into, file->metric, "some cgroup's file");
			mark->known &= mark->value > 0;
		}
		if (rc < 0)
			continue;

		sink_declare(into->sink, file->metric);
		known |= 1U << i;
		bool had_baseline = mark->known;
		amounts->of[i] = file->is_level ? value : advance(mark, value) * file->scale;
		if (self->tree->is_live && had_baseline && !amounts->of[i] && file->overlaps)
			*wanted &= ~(1U << i);
	}
	return known;
}

static void write_own(struct proc_cgroups *self, struct cgroup *cgroup, unsigned index,
		      uint64_t amount, uint64_t childrens)
{
	struct sink *sink = self->collector.into->sink;
	const struct cgroup_file *file = &self->tree->files[index];

	if (!file->has_children)
		childrens = 0;
	if (file->is_level) {
		if (amount > childrens)
			sink_level(sink, file->metric, &cgroup->tuple, self->tick.start_ns,
				   self->tick.end_ns, (int64_t)(amount - childrens));
		return;
	}
	amount = remainder_of(&cgroup->marks[index], amount, childrens);
	sink_add(sink, file->metric, &cgroup->tuple, self->tick.start_ns, amount);
	if (file->metric == METRIC_CGROUP_OOM_KILLS)
		self->charged_kills += amount;
}

static int visit(struct proc_cgroups *self, int parent, const char *name, unsigned depth,
		 unsigned wanted, struct amounts *siblings);

static int visit_children(struct proc_cgroups *self, int folder, unsigned depth, unsigned wanted,
			  struct amounts *sum)
{
	CLEANUP(folder_close) DIR *listing = folder_open(folder, ".");
	size_t length = strlen(self->path);

	for (struct dirent *entry; listing && (entry = readdir(listing));) {
		const char *name = entry->d_name;
		if ((entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN) ||
		    strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
		    length + strlen(name) + 2 > sizeof(self->path))
			continue;
		self->path[length] = '/';
		memcpy(self->path + length + 1, name, strlen(name) + 1);
		TRY(visit(self, folder, name, depth + 1, wanted, sum));
	}
	self->path[length] = '\0';
	return 0;
}

/* Adds the cgroup's amounts to its siblings'. Where it has none, its children's stand in. */
static int visit(struct proc_cgroups *self, int parent, const char *name, unsigned depth,
		 unsigned wanted, struct amounts *siblings)
{
	CLEANUP(fd_close) int folder = openat(parent, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct amounts amounts = {0};
	struct amounts children = {0};
	struct stat status;

	if (folder < 0 || fstat(folder, &status) < 0)
		return 0;
	bool is_full = self->cgroups.count >= MAX_CGROUPS;
	struct cgroup *cgroup = find_cgroup(self, status.st_ino, self->round > 1 && !is_full);
	if (!cgroup)
		return -ENOMEM;
	if (is_full && !cgroup->round) {
		free(TAKE(cgroup->names));
		return 0;
	}
	cgroup->round = self->round;

	unsigned known = read_files(self, cgroup, folder, &wanted, &amounts);
	bool is_leaf = self->tree->is_live && status.st_nlink == 2;
	if (!is_leaf && depth < MAX_DEPTH)
		TRY(visit_children(self, folder, depth, wanted, &children));
	for (unsigned i = 0; i < self->tree->file_count; i++) {
		if (known & 1U << i)
			write_own(self, cgroup, i, amounts.of[i], children.of[i]);
		siblings->of[i] += known & 1U << i ? amounts.of[i] : children.of[i];
	}
	return 0;
}

static bool is_gone(const void *record, const void *context)
{
	/* The map frees only the record itself. */
	struct cgroup *cgroup = (struct cgroup *)record;

	if (cgroup->round == ((const struct proc_cgroups *)context)->round)
		return false;
	free(TAKE(cgroup->names));
	return true;
}

static int walk_tree(struct proc_cgroups *self, const struct cgroup_tree *tree, bool no_kills)
{
	unsigned wanted = ~0U;

	for (unsigned i = 0; i < tree->file_count; i++)
		if (tree->files[i].metric == METRIC_CGROUP_OOM_KILLS && no_kills && tree->is_live)
			wanted &= ~(1U << i);
	self->tree = tree;
	snprintf(self->path, sizeof(self->path), "%s", tree->top);
	return visit(self, self->collector.into->root, tree->folder, 0, wanted,
		     &(struct amounts){0});
}

static int sample(struct collector *collector, struct span tick, struct error *err)
{
	struct proc_cgroups *self = (struct proc_cgroups *)collector;
	struct collection *into = collector->into;
	uint64_t kills;

	self->round++;
	self->tick = tick;
	self->charged_kills = 0;
	bool counted =
		file_find_number(into->root, "proc/vmstat", "oom_kill ", &self->text, &kills) == 0;
	bool no_kills = counted && self->host_kills.known && kills == self->host_kills.value;
	for (int i = 0; i < self->tree_count; i++)
		if (walk_tree(self, &self->trees[i], no_kills) < 0)
			return error_memory(err);
	owned_drop_if(&self->cgroups, is_gone, self);

	/* A cgroup is often removed as soon as its process has been killed. */
	if (counted) {
		sink_declare(into->sink, METRIC_CGROUP_OOM_KILLS);
		sink_add(into->sink, METRIC_CGROUP_OOM_KILLS, &(struct tuple){0}, tick.start_ns,
			 remainder_of(&self->host_kills, advance(&self->host_kills, kills),
				      self->charged_kills));
	}
	return 0;
}

static int begin(struct collector *collector, struct error *err)
{
	return sample(collector, (struct span){0}, err);
}

static void drop(struct collector *collector)
{
	struct proc_cgroups *self = (struct proc_cgroups *)collector;

	self->round++;
	owned_drop_if(&self->cgroups, is_gone, self);
	owned_free(&self->cgroups);
	for (unsigned i = 0; i < CGROUP_MAX_TREES; i++)
		free(self->trees[i].top);
	buffer_free(&self->text);
	free(self);
}

int proc_cgroups_open(struct collection *into, struct collector **out, struct error *err)
{
	static const struct collector_ops ops = {.begin = begin, .sample = sample, .drop = drop};
	struct proc_cgroups *self = collector_new(into, &ops, sizeof(*self));
	if (!self)
		return error_memory(err);

	int rc = self->tree_count = cgroup_trees_find(into, self->trees);
	if (rc <= 0)
		rc = rc ? error_memory(err)
			: error_set(err, -ENOENT, "no cgroups are mounted at /sys/fs/cgroup");
	return collector_hand_over(&self->collector, rc, out);
}
