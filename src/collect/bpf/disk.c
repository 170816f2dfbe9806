#include "collect/bpf/disk.h"

#include "collect/bpf/disk_report.h"
#include "collect/bpf/tally.h"
#include "collect/proc/diskstats.h"

static _Alignas(8) const uint8_t image[] = {
#include "collect/disk.bpf.inc"
};

struct bpf_disk {
	struct collector collector;
	struct tally tally;
	struct diskstats stats;
};

static int book(void *context, struct resource *process, const void *words, const uint64_t sums[2])
{
	struct bpf_disk *self = context;
	struct collection *into = self->collector.into;
	const struct disk_subject *subject = words;
	struct disk *disk = diskstats_get(&self->stats, into->root, subject->name);

	if (!disk)
		return -ENOMEM;
	if (!disk->counts)
		return 0;
	if (subject->topic == TOPIC_LATENCY) {
		struct tuple tuple = {.from = process, .to = &disk->resource};
		sink_samples(into->sink, METRIC_DISK_LATENCY, &tuple, into->tick_start_ns, sums[0],
			     sums[1]);
		return 0;
	}

	bool reads = subject->topic == TOPIC_READS;
	/* Below zero if requests that began in the last tick were merged in this one. */
	int64_t requests = (int64_t)sums[0];
	disk_charge(disk, into, process, reads ? DISK_READS : DISK_WRITES, MAX(requests, 0));
	disk_charge(disk, into, process, reads ? DISK_READ_BYTES : DISK_WRITE_BYTES, sums[1]);
	return 0;
}

static int begin(struct collector *collector, struct error *err)
{
	struct bpf_disk *self = (struct bpf_disk *)collector;

	sink_declare(collector->into->sink, METRIC_DISK_LATENCY);
	sink_declare(collector->into->sink, METRIC_LOST_EVENTS);
	TRY(diskstats_begin(&self->stats, collector->into, err));
	tally_begin(&self->tally);
	return 0;
}

static int sample(struct collector *collector, struct span tick, struct error *err)
{
	struct bpf_disk *self = (struct bpf_disk *)collector;

	/* In this order, whatever the kernel has counted as complete is already in the tally. */
	TRY(diskstats_read(&self->stats, collector->into->root, err));
	TRY(tally_drain(&self->tally, collector->into, book, self, err));
	diskstats_settle(&self->stats, collector->into);
	return 0;
}

static void drop(struct collector *collector)
{
	struct bpf_disk *self = (struct bpf_disk *)collector;

	tally_close(&self->tally);
	diskstats_free(&self->stats);
	free(self);
}

static int attach(struct bpf_disk *self, struct error *err)
{
	struct probes *probes = &self->tally.probes;
	struct disk_settings settings = {.page_shift = __builtin_ctz(getpagesize())};

	TRY(probes_open(probes, image, sizeof(image), err));
	TRY(diskstats_check(self->collector.into->root, err));
	bpf_map__set_initial_value(bpf_object__find_map_by_name(probes->object, ".rodata.disk"),
				   &settings, sizeof(settings));
	TRY(probes_attach(probes, err));
	return tally_map(&self->tally, err);
}

int bpf_disk_open(struct collection *into, struct collector **out, struct error *err)
{
	static const struct collector_ops ops = {.begin = begin, .sample = sample, .drop = drop};
	struct bpf_disk *self = collector_new(into, &ops, sizeof(*self));
	if (!self)
		return error_memory(err);

	return collector_hand_over(&self->collector, attach(self, err), out);
}
