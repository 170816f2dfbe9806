#include "collect/proc/sampled.h"

#include "base/file.h"
#include "collect/ledger.h"
#include "collect/proc/census.h"

/*
 * /proc/stat is sampled at the kernel's ticks, and is read at another moment than the processes. So
 * it can lag behind them, and may catch up by this much without that counting as unseen work.
 */
#define LARGEST_LAG_NS (200 * NS_PER_MS)
#define LASTING_TICKS 30

struct proc_cpu {
	struct collector collector;
	struct ledger ledger;
	struct buffer text;
	struct cpu_usage host;	/* As last read. */
	struct cpu_usage least; /* What the collection's totals should have reached. */
	struct cpu_usage lasting_lead;
	unsigned ticks;
};

static int read_host(struct proc_cpu *self, struct cpu_usage *out)
{
	uint64_t ns[CPU_COLUMN_COUNT];

	TRY(file_read(self->collector.into->root, "proc/stat", &self->text));
	char *text = (char *)self->text.bytes.items;
	if (strncmp(text, "cpu ", strlen("cpu ")) != 0)
		return -EBADMSG;
	proc_parse_cpu_columns(text + strlen("cpu "), ns);
	*out = (struct cpu_usage){
		.user_ns = ns[CPU_USER] + ns[CPU_NICE],
		.kernel_ns = ns[CPU_SYSTEM] + ns[CPU_IRQ] + ns[CPU_SOFTIRQ],
	};
	out->time_ns = out->user_ns + out->kernel_ns;
	return 0;
}

static int book_census(struct proc_cpu *self)
{
	struct collection *into = self->collector.into;

	VECTOR_EACH(run, &into->census->runs) {
		if (!run->usage.time_ns && !run->usage.wait_ns && !run->usage.switches)
			continue;
		struct resource *thread = identities_thread(&into->identities, &run->thread,
							    census_identify(into, run->process));
		struct cpu *cpu = cpus_get(&into->cpus, into->root, run->cpu % CPUS_LIMIT);
		TRY(thread && cpu ? ledger_add(&self->ledger, thread, cpu, &run->usage) : -ENOMEM);
	}
	VECTOR_EACH(member, &into->census->processes) {
		if (!(*member)->grown.time_ns)
			continue;
		struct resource *process = census_identify(into, *member);
		TRY(process ? ledger_add(&self->ledger, process, NULL, &(*member)->grown)
			    : -ENOMEM);
	}
	return 0;
}

static int begin_cpu(struct collector *collector, struct error *err)
{
	struct proc_cpu *self = (struct proc_cpu *)collector;

	collection_declare_cpu(collector->into);
	collector->into->cpus_are_guessed = true;
	read_host(self, &self->host);
	return census_take(collector->into, err);
}

/* A slow walk of /proc puts the processes ahead for a tick. Only a lead that lasts is drift. */
static void forgive_lasting_lead(struct proc_cpu *self)
{
	struct cpu_usage lead = cpu_usage_excess(&self->collector.into->total, &self->least);
	struct cpu_usage *lasting = &self->lasting_lead;

	lasting->time_ns = self->ticks ? MIN(lasting->time_ns, lead.time_ns) : lead.time_ns;
	lasting->kernel_ns = self->ticks ? MIN(lasting->kernel_ns, lead.kernel_ns) : lead.kernel_ns;
	self->ticks = (self->ticks + 1) % LASTING_TICKS;
	if (self->ticks)
		return;
	self->least.time_ns += excess(lasting->time_ns, LARGEST_LAG_NS);
	self->least.kernel_ns += excess(lasting->kernel_ns, LARGEST_LAG_NS);
}

static int sample_cpu(struct collector *collector, struct span tick, struct error *err)
{
	struct proc_cpu *self = (struct proc_cpu *)collector;
	struct collection *into = collector->into;
	struct cpu_usage host = self->host;

	if (read_host(self, &host) < 0)
		collection_note_unreadable(into, METRIC_CPU_TIME, "/proc/stat");
	TRY(census_take(into, err));
	if (book_census(self) < 0)
		return error_memory(err);
	ledger_write(&self->ledger, into);

	struct cpu_usage grown = cpu_usage_excess(&host, &self->host);
	self->host = host;
	cpu_usage_add(&self->least, &grown);
	collection_close_books(into, &self->least);
	forgive_lasting_lead(self);
	return 0;
}

static void drop_cpu(struct collector *collector)
{
	struct proc_cpu *self = (struct proc_cpu *)collector;

	ledger_free(&self->ledger);
	buffer_free(&self->text);
	free(self);
}

int proc_cpu_open(struct collection *into, struct collector **out, struct error *err)
{
	static const struct collector_ops ops = {
		.begin = begin_cpu, .sample = sample_cpu, .drop = drop_cpu};
	TRY(census_open(into, err));
	struct proc_cpu *self = collector_new(into, &ops, sizeof(*self));
	if (!self)
		return error_memory(err);

	int rc = read_host(self, &self->host);
	return collector_hand_over(&self->collector, check_readable(rc, "/proc/stat", err), out);
}

static int sample_rss(struct collector *collector, struct span tick, struct error *err)
{
	struct collection *into = collector->into;
	uint64_t merged_bytes = 0;

	TRY(census_take(into, err));
	sink_declare(into->sink, METRIC_MEM_RSS);
	VECTOR_EACH(member, &into->census->processes) {
		if (!(*member)->rss_bytes)
			continue;
		struct resource *process = census_identify(into, *member);
		if (!process)
			return error_memory(err);
		collection_set_rss(into, process, tick, (*member)->rss_bytes, &merged_bytes);
	}
	collection_set_merged_rss(into, tick, merged_bytes);
	return 0;
}

static void drop_rss(struct collector *collector)
{
	free(collector);
}

int proc_rss_open(struct collection *into, struct collector **out, struct error *err)
{
	static const struct collector_ops ops = {.sample = sample_rss, .drop = drop_rss};

	TRY(census_open(into, err));
	*out = collector_new(into, &ops, sizeof(**out));
	return *out ? 0 : error_memory(err);
}
