#include "collect/collector.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "collect/proc/census.h"

static enum view view_of(int root, const char *path)
{
	CLEANUP(fd_close) int proc = openat(root, "proc", O_PATH | O_CLOEXEC);
	struct statfs filesystem;

	if (strcmp(path, "/") == 0)
		return VIEW_OWN;
	return fstatfs(proc, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC ? VIEW_HOST
											: VIEW_COPY;
}

int collection_init(struct collection *into, const char *root, struct error *err)
{
	*into = (struct collection){.root = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC)};
	if (into->root < 0)
		return error_system(err, "cannot open the system root %s", root);
	into->view = view_of(into->root, root);
	into->identities.lines.root = into->root;
	return 0;
}

void collection_release(struct collection *into)
{
	fd_close(&into->root);
	identities_free(&into->identities);
	cpus_free(&into->cpus);
	census_free(into->census);
}

void *collector_new(struct collection *into, const struct collector_ops *ops, size_t size)
{
	struct collector *collector = calloc(1, size);

	if (collector)
		*collector = (struct collector){.ops = ops, .into = into, .fd = -1};
	return collector;
}

int collector_hand_over(struct collector *collector, int rc, struct collector **out)
{
	if (rc < 0)
		collector->ops->drop(collector);
	else
		*out = collector;
	return MIN(rc, 0);
}

int check_readable(int rc, const char *what, struct error *err)
{
	return rc < 0 ? error_set(err, rc, "cannot read %s: %s", what, strerror(-rc)) : 0;
}

const char *collection_choose(const struct collection *into, const char *own, const char *inits)
{
	return into->view != VIEW_OWN && faccessat(into->root, inits, R_OK, 0) == 0 ? inits : own;
}

void collection_note_unreadable(struct collection *into, unsigned metric, const char *what)
{
	char note[256];

	snprintf(note, sizeof(note), "some values are unknown: the recorder could not read %s",
		 what);
	sink_note(into->sink, metric, note);
}

void collection_set_rss(struct collection *into, struct resource *process, struct span tick,
			uint64_t bytes, uint64_t *merged_bytes)
{
	if (process == &resource_other)
		*merged_bytes += bytes;
	else if (process && bytes)
		sink_level(into->sink, METRIC_MEM_RSS, identities_tuple(process), tick.start_ns,
			   tick.end_ns, (int64_t)bytes);
}

void collection_set_merged_rss(struct collection *into, struct span tick, uint64_t merged_bytes)
{
	if (merged_bytes)
		sink_level(into->sink, METRIC_MEM_RSS, &(struct tuple){.from = &resource_other},
			   tick.start_ns, tick.end_ns, (int64_t)merged_bytes);
}

void collection_count_loss(struct collection *into, uint64_t events)
{
	sink_add(into->sink, METRIC_LOST_EVENTS, &(struct tuple){0}, into->tick_start_ns, events);
	into->lost_events += events;
}

void collection_declare_cpu(struct collection *into)
{
	static const unsigned metrics[] = {
		METRIC_CPU_TIME, METRIC_CPU_WAIT,   METRIC_CPU_SWITCHES,
		METRIC_CPU_USER, METRIC_CPU_KERNEL,
	};

	for (size_t i = 0; i < COUNT_OF(metrics); i++)
		sink_declare(into->sink, metrics[i]);
}

void collection_charge_thread(struct collection *into, struct resource *thread, struct cpu *cpu,
			      const struct cpu_usage *usage)
{
	struct tuple tuple = {.from = thread, .to = cpu ? &cpu->resource : NULL};

	sink_add(into->sink, METRIC_CPU_TIME, &tuple, into->tick_start_ns, usage->time_ns);
	sink_add(into->sink, METRIC_CPU_WAIT, &tuple, into->tick_start_ns, usage->wait_ns);
	sink_add(into->sink, METRIC_CPU_SWITCHES, &tuple, into->tick_start_ns, usage->switches);
	into->total.time_ns += usage->time_ns;
	into->total.wait_ns += usage->wait_ns;
	into->total.switches += usage->switches;
	if (cpu)
		cpu->charged_ns += usage->time_ns;
}

void collection_charge_process(struct collection *into, struct resource *process,
			       const struct cpu_usage *usage)
{
	struct tuple tuple = {.from = process};

	sink_add(into->sink, METRIC_CPU_USER, &tuple, into->tick_start_ns, usage->user_ns);
	sink_add(into->sink, METRIC_CPU_KERNEL, &tuple, into->tick_start_ns, usage->kernel_ns);
	into->total.user_ns += usage->user_ns;
	into->total.kernel_ns += usage->kernel_ns;
}

void collection_top_up(struct collection *into, const struct cpu_usage *least)
{
	struct cpu_usage missing = cpu_usage_excess(least, &into->total);
	/* In a run, nobody's usage is still the task's. */
	const struct identities *names = &into->identities;
	struct resource process = {
		.texts = {[PROCESS_JOB] = names->job, [PROCESS_TASK] = names->task},
		.number = NUMBER_OF_NOBODY};
	struct resource thread = {.parent = &process, .number = NUMBER_OF_NOBODY};

	collection_charge_thread(into, names->task ? &thread : NULL, NULL, &missing);
	collection_charge_process(into, names->task ? &process : NULL, &missing);
}

void collection_close_books(struct collection *into, const struct cpu_usage *least)
{
	struct cpu_usage goal = into->total;
	uint64_t split_ns = goal.user_ns + goal.kernel_ns;

	goal.time_ns = MAX(MAX(goal.time_ns, split_ns), least->time_ns);
	goal.kernel_ns += MIN(goal.time_ns - split_ns, excess(least->kernel_ns, goal.kernel_ns));
	goal.user_ns = goal.time_ns - goal.kernel_ns;
	collection_top_up(into, &goal);
}
