#include "collect/bpf/rss.h"

#include "collect/bpf/names_report.h"
#include "collect/bpf/probes.h"

static _Alignas(8) const uint8_t image[] = {
#include "collect/rss.bpf.inc"
};

struct bpf_rss {
	struct collector collector;
	struct probes probes;
	struct buffer swept;
};

static int begin(struct collector *collector, struct error *err)
{
	sink_declare(collector->into->sink, METRIC_MEM_RSS);
	return 0;
}

static int sample(struct collector *collector, struct span tick, struct error *err)
{
	struct bpf_rss *self = (struct bpf_rss *)collector;
	uint64_t page_bytes = getpagesize();
	uint64_t merged_bytes = 0;

	TRY(probes_iterate(&self->probes, &self->swept, err));
	const struct rss_report *reports = (const void *)self->swept.bytes.items;
	for (size_t i = 0; i < self->swept.bytes.count / sizeof(*reports); i++) {
		struct resource *process;
		if (identities_owner(&collector->into->identities, &reports[i].owner, &process) < 0)
			return error_memory(err);
		collection_set_rss(collector->into, process, tick, reports[i].pages * page_bytes,
				   &merged_bytes);
	}
	collection_set_merged_rss(collector->into, tick, merged_bytes);
	return 0;
}

static void drop(struct collector *collector)
{
	struct bpf_rss *self = (struct bpf_rss *)collector;

	probes_close(&self->probes);
	buffer_free(&self->swept);
	free(self);
}

int bpf_rss_open(struct collection *into, struct collector **out, struct error *err)
{
	static const struct collector_ops ops = {.begin = begin, .sample = sample, .drop = drop};
	struct bpf_rss *self = collector_new(into, &ops, sizeof(*self));
	if (!self)
		return error_memory(err);

	int rc = probes_open(&self->probes, image, sizeof(image), err);
	return collector_hand_over(&self->collector, rc ?: probes_attach(&self->probes, err), out);
}
