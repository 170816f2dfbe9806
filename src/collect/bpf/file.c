#include "collect/bpf/file.h"

#include <bpf/bpf.h>
#include <linux/btf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "collect/bpf/file_calls.h"
#include "collect/bpf/file_slots.h"
#include "collect/bpf/probes.h"

enum {
	/* It holds about 13,000 claims. */
	RING_BYTES = 2 << 20,
	MAX_SLOTS = 1 << 15,
	MOST_LANE_BITS = 11,
	LEAST_LANE_BITS = 5,
};

static _Alignas(8) const uint8_t image[] = {
#include "collect/file.bpf.inc"
};

struct bpf_file {
	struct collector collector;
	struct probes probes;
	struct ring_buffer *ring;
	size_t drained_bytes;
	struct file_control *control;
	struct file_slots slots;
	uint64_t lost; /* Already written. */
};

/* Stops after one ring's worth, since many CPUs can fill it faster than it is read. */
static int take_claim(void *context, void *claim, size_t size)
{
	struct bpf_file *self = context;

	TRY(file_slots_hand_over(&self->slots, claim));
	self->drained_bytes += size;
	return self->drained_bytes < RING_BYTES ? 0 : -EAGAIN;
}

static uint64_t read_lost(const struct bpf_file *self)
{
	return __atomic_load_n(&self->control->lost, __ATOMIC_RELAXED) +
	       probes_missed(&self->probes);
}

static void start_tick(struct bpf_file *self)
{
	__atomic_add_fetch(&self->control->tick, 1, __ATOMIC_SEQ_CST);
}

static int begin(struct collector *collector, struct error *err)
{
	static const unsigned metrics[] = {METRIC_FILE_READ_BYTES, METRIC_FILE_WRITE_BYTES,
					   METRIC_FILE_READS, METRIC_FILE_WRITES,
					   METRIC_LOST_EVENTS};
	struct bpf_file *self = (struct bpf_file *)collector;

	for (size_t i = 0; i < COUNT_OF(metrics); i++)
		sink_declare(collector->into->sink, metrics[i]);
	self->lost = read_lost(self);
	start_tick(self);
	return 0;
}

static int drain(struct collector *collector, struct error *err)
{
	struct bpf_file *self = (struct bpf_file *)collector;

	self->drained_bytes = 0;
	return ring_buffer__consume(self->ring) == -ENOMEM ? error_memory(err) : 0;
}

static int sample(struct collector *collector, struct span tick, struct error *err)
{
	struct bpf_file *self = (struct bpf_file *)collector;

	start_tick(self);
	TRY(drain(collector, err));
	if (file_slots_read(&self->slots) < 0)
		return error_memory(err);
	TRY(drain(collector, err));
	file_tally_write(&self->slots.tally, collector->into, tick);

	uint64_t lost = read_lost(self);
	collection_count_loss(collector->into, lost - self->lost);
	self->lost = lost;
	return 0;
}

static void drop(struct collector *collector)
{
	struct bpf_file *self = (struct bpf_file *)collector;

	collector->into->socket_program = NULL;
	if (self->slots.mapped)
		munmap((void *)self->slots.mapped, self->slots.count * sizeof(struct file_slot));
	if (self->control)
		munmap(self->control, sizeof(*self->control));
	file_slots_free(&self->slots);
	ring_buffer__free(self->ring);
	probes_close(&self->probes);
	free(self);
}

static struct bpf_map *find_map(const struct bpf_file *self, const char *name)
{
	return bpf_object__find_map_by_name(self->probes.object, name);
}

/* io_uring may be left out of a kernel, and its tracepoints have changed their names. */
static void choose_programs(struct probes *probes)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, probes->object)
	{
		char type[64];
		if (bpf_program__type(program) != BPF_PROG_TYPE_RAW_TRACEPOINT)
			continue;
		snprintf(type, sizeof(type), "btf_trace_%s",
			 strchr(bpf_program__section_name(program), '/') + 1);
		bpf_program__set_autoload(program,
					  probes_kernel_has(probes, type, BTF_KIND_TYPEDEF));
	}
}

static int configure(struct bpf_file *self, struct error *err)
{
	struct file_settings settings = {.lane_bits = MOST_LANE_BITS,
					 .wake_bytes = RING_BYTES / 16};
	struct utsname system;
	int cpus = libbpf_num_possible_cpus();

	if (cpus < 0 || uname(&system) < 0)
		return error_system(err, "cannot tell the machine's CPUs");
	if (!file_calls_describe(system.machine, &settings))
		return error_set(err, -ENOTSUP, "the system calls of %s are not known",
				 system.machine);
	choose_programs(&self->probes);

	size_t lanes = (size_t)cpus * FILE_HOOKS;
	while (lanes << settings.lane_bits > MAX_SLOTS && settings.lane_bits > LEAST_LANE_BITS)
		settings.lane_bits--;
	self->slots.count = lanes << settings.lane_bits;
	bpf_map__set_max_entries(find_map(self, "slots"), self->slots.count);
	bpf_map__set_max_entries(find_map(self, "claims"), RING_BYTES);
	if (bpf_map__set_initial_value(find_map(self, ".rodata"), &settings, sizeof(settings)) < 0)
		return error_system(err, "cannot configure the BPF programs");
	return 0;
}

static void *map_memory(const struct bpf_map *map, size_t size, int protection)
{
	void *memory = mmap(NULL, size, protection, MAP_SHARED, bpf_map__fd(map), 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static int attach(struct bpf_file *self, struct error *err)
{
	struct file_slots *slots = &self->slots;

	TRY(probes_open(&self->probes, image, sizeof(image), err));
	TRY(configure(self, err));
	TRY(probes_attach(&self->probes, err));

	self->collector.fd = bpf_map__fd(find_map(self, "claims"));
	self->ring = ring_buffer__new(self->collector.fd, take_claim, self, NULL);
	self->control =
		map_memory(find_map(self, ".bss"), sizeof(*self->control), PROT_READ | PROT_WRITE);
	slots->mapped = map_memory(find_map(self, "slots"), slots->count * sizeof(*slots->mapped),
				   PROT_READ);
	if (!self->ring || !self->control || !slots->mapped)
		return error_system(err, "cannot set up the BPF maps");
	slots->into->socket_program = find_map(self, "socket_program");
	return file_slots_init(slots) < 0 ? error_memory(err) : 0;
}

int bpf_file_open(struct collection *into, struct collector **out, struct error *err)
{
	static const struct collector_ops ops = {
		.begin = begin, .drain = drain, .sample = sample, .drop = drop};
	struct bpf_file *self = collector_new(into, &ops, sizeof(*self));
	if (!self)
		return error_memory(err);

	self->slots.into = into;
	return collector_hand_over(&self->collector, attach(self, err), out);
}

bool bpf_file_share_hook(struct collection *into, const struct bpf_program *program)
{
	return into->socket_program &&
	       bpf_map_update_elem(bpf_map__fd(into->socket_program), &(int){0},
				   &(int){bpf_program__fd(program)}, BPF_ANY) == 0;
}
