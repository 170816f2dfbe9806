#include "collect/bpf/cpu.h"

#include <bpf/bpf.h>

#include "collect/bpf/probes.h"
#include "collect/bpf/report.h"
#include "collect/bpf/split.h"

enum {
	/* A host's ring holds 25,000 exits. A tree's is smaller, as hundreds may run at once. */
	HOST_RING_BYTES = 4 << 20,
	TREE_RING_BYTES = 1 << 20,
	/* Bounds the work that a process can cause by renaming itself. */
	EXTRA_SWEEPS_PER_TICK = 4,
};

static _Alignas(8) const uint8_t image[] = {
#include "collect/cpu.bpf.inc"
};

struct bpf_cpu {
	struct collector collector;
	struct probes probes;
	struct ring_buffer *ring;
	int control_fd;
	uint64_t lost; /* Already written. */

	struct buffer swept;
	bool wants_sweep;
	unsigned extra_sweeps;

	struct ledger threads;
	struct ledger processes;
	struct split split;
};

static int book(void *context, void *data, size_t size)
{
	struct bpf_cpu *self = context;
	struct collection *into = self->collector.into;
	const struct cpu_report *report = data;

	struct resource *process = identities_process(&into->identities, &report->process,
						      report->uid, report->cgroup);
	struct resource *thread = identities_thread(&into->identities, &report->thread, process);
	if (!process || !thread)
		return -ENOMEM;

	struct cpu_usage sum = {
		.user_ns = report->user_sampled_ns,
		.kernel_ns = report->kernel_sampled_ns,
	};
	for (unsigned i = 0; i < report->count; i++) {
		const struct cpu_share *share = &report->shares[i];
		struct cpu *cpu = cpus_get(&into->cpus, into->root, share->cpu);
		struct cpu_usage usage = {
			.time_ns = share->time_ns,
			.wait_ns = share->wait_ns,
			.switches = share->switches,
		};
		TRY(cpu ? ledger_add(&self->threads, thread, cpu, &usage) : -ENOMEM);
		sum.time_ns += share->time_ns;
	}
	if (report->flags & REPORT_ENDED)
		TRY(split_end(&self->split, process));
	self->wants_sweep |= report->flags & REPORT_WANTS_SWEEP;
	return ledger_add(&self->processes, process, NULL, &sum);
}

static int read_ring(struct bpf_cpu *self, struct error *err)
{
	return ring_buffer__consume(self->ring) < 0 ? error_memory(err) : 0;
}

static int sweep(struct bpf_cpu *self, struct error *err)
{
	self->wants_sweep = false;
	TRY(probes_iterate(&self->probes, &self->swept, err));
	for (size_t at = 0; at < self->swept.bytes.count;) {
		void *report = self->swept.bytes.items + at;
		size_t size = REPORT_SIZE(((struct cpu_report *)report)->count);
		if (book(self, report, size) < 0)
			return error_memory(err);
		at += size;
	}
	return 0;
}

static int read_control(struct bpf_cpu *self, struct cpu_control *control, struct error *err)
{
	if (bpf_map_lookup_elem(self->control_fd, &(int){0}, control) < 0)
		return error_system(err, "cannot read the BPF programs' state");
	control->lost += probes_missed(&self->probes);
	return 0;
}

static int begin(struct collector *collector, struct error *err)
{
	struct bpf_cpu *self = (struct bpf_cpu *)collector;
	struct cpu_control control;

	collection_declare_cpu(collector->into);
	sink_declare(collector->into->sink, METRIC_LOST_EVENTS);
	TRY(sweep(self, err));
	/* Threads that ended before the first sweep reached them are no loss. */
	TRY(read_control(self, &control, err));
	self->lost = control.root ? 0 : control.lost;
	return 0;
}

static int drain(struct collector *collector, struct error *err)
{
	struct bpf_cpu *self = (struct bpf_cpu *)collector;

	TRY(read_ring(self, err));
	if (self->wants_sweep && self->extra_sweeps++ < EXTRA_SWEEPS_PER_TICK)
		return sweep(self, err);
	return 0;
}

static int sample(struct collector *collector, struct span tick, struct error *err)
{
	struct bpf_cpu *self = (struct bpf_cpu *)collector;
	struct collection *into = collector->into;
	struct cpu_control control;

	/* In this order, a thread that exits meanwhile is in one or the other. */
	TRY(sweep(self, err));
	TRY(read_ring(self, err));
	self->extra_sweeps = 0;
	if (split_apply(&self->split, &self->processes) < 0)
		return error_memory(err);
	ledger_write(&self->threads, into);
	ledger_write(&self->processes, into);

	TRY(read_control(self, &control, err));
	collection_count_loss(into, control.lost - self->lost);
	into->blind |= control.lost != self->lost || self->probes.is_contained;
	self->lost = control.lost;
	if (self->probes.is_contained && !control.root)
		sink_note(
			into->sink, METRIC_CPU_TIME,
			"recorded inside a pid namespace: processes outside it are (unattributed)");
	return 0;
}

static void drop(struct collector *collector)
{
	struct bpf_cpu *self = (struct bpf_cpu *)collector;

	ring_buffer__free(self->ring);
	probes_close(&self->probes);
	buffer_free(&self->swept);
	ledger_free(&self->threads);
	ledger_free(&self->processes);
	split_free(&self->split);
	free(self);
}

static int attach(struct bpf_cpu *self, pid_t root, struct error *err)
{
	unsigned ring_bytes = root ? TREE_RING_BYTES : HOST_RING_BYTES;
	struct cpu_control control = {.root = root, .wake_bytes = ring_bytes / 16};

	TRY(probes_open(&self->probes, image, sizeof(image), err));
	struct bpf_map *ring = bpf_object__find_map_by_name(self->probes.object, "reports");
	bpf_map__set_max_entries(ring, ring_bytes);
	TRY(probes_attach(&self->probes, err));

	self->control_fd = bpf_object__find_map_fd_by_name(self->probes.object, ".bss");
	self->collector.fd = bpf_map__fd(ring);
	self->ring = ring_buffer__new(self->collector.fd, book, self, NULL);
	if (!self->ring || bpf_map_update_elem(self->control_fd, &(int){0}, &control, BPF_ANY) < 0)
		return error_system(err, "cannot set up the BPF maps");
	return 0;
}

int bpf_cpu_open(struct collection *into, pid_t root, struct collector **out, struct error *err)
{
	static const struct collector_ops ops = {
		.begin = begin, .drain = drain, .sample = sample, .drop = drop};
	struct bpf_cpu *self = collector_new(into, &ops, sizeof(*self));
	if (!self)
		return error_memory(err);

	return collector_hand_over(&self->collector, attach(self, root, err), out);
}
