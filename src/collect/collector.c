#include "collect/collector.h"

#include <fcntl.h>

int collection_init(struct collection *into, const char *root, struct error *err)
{
	*into = (struct collection){.root = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC)};
	return into->root < 0 ? error_system(err, "cannot open the system root %s", root) : 0;
}

void collection_release(struct collection *into)
{
	fd_close(&into->root);
	identities_free(&into->identities);
	cpus_free(&into->cpus);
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
