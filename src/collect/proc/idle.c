#include "collect/proc/idle.h"

#include <ctype.h>

#include "base/file.h"
#include "collect/proc/tasks.h"

/* The file counts in steps of 10 ms, and a running thread's time lags by a kernel tick. */
#define SLACK_NS (30 * NS_PER_MS)

struct times {
	uint64_t idle_ns;
	uint64_t steal_ns;
	uint64_t busy_ns;
	uint64_t interrupt_ns;
	uint64_t charged_ns;
};

struct baseline {
	struct times times;
	uint64_t round;	    /* In which the CPU was last online. */
	int64_t missing_ns; /* Neither idle, stolen nor charged. */
};

struct proc_idle {
	struct collector collector;
	struct buffer text;
	VECTOR(struct baseline) baselines; /* By CPU number. */
	uint64_t round;
	int64_t read_ns;
};

/* Idle and iowait trade time with each other, so a mark never goes back. */
static uint64_t advance(uint64_t *mark, uint64_t now)
{
	uint64_t growth = excess(now, *mark);

	*mark += growth;
	return growth;
}

/*
 * What is missing from the elapsed time is precise, but includes time that a running thread will
 * yet be charged with. So it counts only as far as the kernel's samples show work that no thread
 * answers for: interrupts, or anything at all while some threads are out of sight.
 */
static uint64_t unattributed(struct baseline *base, const struct times *grown, int64_t elapsed_ns,
			     bool blind)
{
	int64_t missing_ns = base->missing_ns + elapsed_ns -
			     (int64_t)(grown->idle_ns + grown->steal_ns + grown->charged_ns);
	int64_t seen_ns = blind ? grown->busy_ns : grown->interrupt_ns;
	int64_t found_ns = missing_ns > SLACK_NS ? MIN(missing_ns, seen_ns) : 0;

	missing_ns -= found_ns;
	base->missing_ns = MAX(MIN(missing_ns, SLACK_NS), -SLACK_NS);
	return found_ns;
}

static void write_cpu(struct collection *into, struct cpu *cpu, struct baseline *base,
		      const struct times *now, int64_t elapsed_ns)
{
	struct tuple tuple = {.from = &cpu->resource};
	struct times grown = {
		.idle_ns = advance(&base->times.idle_ns, now->idle_ns),
		.steal_ns = advance(&base->times.steal_ns, now->steal_ns),
		.busy_ns = advance(&base->times.busy_ns, now->busy_ns),
		.interrupt_ns = advance(&base->times.interrupt_ns, now->interrupt_ns),
		.charged_ns = advance(&base->times.charged_ns, now->charged_ns),
	};
	/* A CPU that was offline for part of the tick may come back with a jump in its idle time.
	 */
	grown.idle_ns = MIN(grown.idle_ns, (uint64_t)elapsed_ns + SLACK_NS);

	sink_add(into->sink, METRIC_CPU_IDLE, &tuple, into->tick_start_ns, grown.idle_ns);
	sink_add(into->sink, METRIC_CPU_STEAL, &tuple, into->tick_start_ns, grown.steal_ns);
	struct cpu_usage rest = {.time_ns = unattributed(base, &grown, elapsed_ns, into->blind)};
	if (!into->cpus_are_guessed)
		collection_charge_thread(into, NULL, cpu, &rest);
	base->times.charged_ns = cpu->charged_ns;
}

/* `line` follows the word "cpu". */
static int read_cpu(struct proc_idle *self, char *line, int64_t elapsed_ns)
{
	struct collection *into = self->collector.into;
	uint64_t number = strtoull(line, &line, 10);
	uint64_t ns[CPU_COLUMN_COUNT];

	if (number >= CPUS_LIMIT)
		return 0;
	struct cpu *cpu = cpus_get(&into->cpus, into->root, number);
	if (!cpu || vector_extend(&self->baselines, number + 1) < 0)
		return -ENOMEM;
	proc_parse_cpu_columns(line, ns);

	struct times now = {
		.idle_ns = ns[CPU_IDLE] + ns[CPU_IOWAIT],
		.steal_ns = ns[CPU_STEAL],
		.busy_ns = ns[CPU_USER] + ns[CPU_NICE] + ns[CPU_SYSTEM] + ns[CPU_IRQ] +
			   ns[CPU_SOFTIRQ],
		.interrupt_ns = ns[CPU_IRQ] + ns[CPU_SOFTIRQ],
		.charged_ns = cpu->charged_ns,
	};
	struct baseline *base = &self->baselines.items[number];
	if (base->round && base->round == self->round - 1)
		write_cpu(into, cpu, base, &now, elapsed_ns);
	else
		*base = (struct baseline){.times = now};
	base->round = self->round;
	return 0;
}

static int read_cpus(struct proc_idle *self, struct error *err)
{
	int64_t before_ns = self->read_ns;

	if (file_read(self->collector.into->root, "proc/stat", &self->text) < 0) {
		collection_note_unreadable(self->collector.into, METRIC_CPU_IDLE, "/proc/stat");
		return 0;
	}
	self->read_ns = clock_read_ns(CLOCK_MONOTONIC);
	self->round++;
	char *rest = (char *)self->text.bytes.items;
	for (char *line; (line = strsep(&rest, "\n")) && strncmp(line, "cpu", 3) == 0;)
		if (isdigit((uint8_t)line[3]) &&
		    read_cpu(self, line + 3, self->read_ns - before_ns) < 0)
			return error_memory(err);
	return 0;
}

static int begin(struct collector *collector, struct error *err)
{
	sink_declare(collector->into->sink, METRIC_CPU_IDLE);
	sink_declare(collector->into->sink, METRIC_CPU_STEAL);
	return read_cpus((struct proc_idle *)collector, err);
}

static int sample(struct collector *collector, struct span tick, struct error *err)
{
	return read_cpus((struct proc_idle *)collector, err);
}

static void drop(struct collector *collector)
{
	struct proc_idle *self = (struct proc_idle *)collector;

	buffer_free(&self->text);
	vector_free(&self->baselines);
	free(self);
}

int proc_idle_open(struct collection *into, struct collector **out, struct error *err)
{
	static const struct collector_ops ops = {.begin = begin, .sample = sample, .drop = drop};
	struct proc_idle *self = collector_new(into, &ops, sizeof(*self));
	if (!self)
		return error_memory(err);

	int rc = file_read(into->root, "proc/stat", &self->text);
	return collector_hand_over(&self->collector, check_readable(rc, "/proc/stat", err), out);
}
