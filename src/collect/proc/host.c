#include "collect/proc/host.h"

#include "collect/proc/numbers.h"

static const struct {
	const char *path;
	unsigned metric;
} pressures[] = {
	{"proc/pressure/cpu", METRIC_PRESSURE_CPU},
	{"proc/pressure/io", METRIC_PRESSURE_IO},
	{"proc/pressure/memory", METRIC_PRESSURE_MEMORY},
};

struct proc_host {
	struct collector collector;
	struct buffer text;
	uint64_t stalled_us[COUNT_OF(pressures)];
	bool has_baseline[COUNT_OF(pressures)];
};

static void drop(struct collector *collector)
{
	buffer_free(&((struct proc_host *)collector)->text);
	free(collector);
}

static int read_memory(struct proc_host *self, uint64_t *used_bytes)
{
	/* Where the kernel makes no estimate of what is available. */
	static const char *const parts[] = {"MemFree:", "Buffers:", "Cached:"};
	uint64_t total_kib;
	uint64_t available_kib = 0;

	TRY(file_find_number(self->collector.into->root, "proc/meminfo", "MemTotal:", &self->text,
			     &total_kib));
	const char *text = (char *)self->text.bytes.items;
	if (text_find_number(text, "MemAvailable:", &available_kib) < 0) {
		for (size_t i = 0; i < COUNT_OF(parts); i++) {
			uint64_t part_kib;
			TRY(text_find_number(text, parts[i], &part_kib));
			available_kib += part_kib;
		}
	}
	*used_bytes = excess(total_kib, available_kib) * 1024;
	return 0;
}

static int sample_memory(struct collector *collector, struct span tick, struct error *err)
{
	struct collection *into = collector->into;
	uint64_t used_bytes;

	if (read_memory((struct proc_host *)collector, &used_bytes) < 0)
		collection_note_unreadable(into, METRIC_MEM_USED, "/proc/meminfo");
	else
		sink_level(into->sink, METRIC_MEM_USED, &(struct tuple){0}, tick.start_ns,
			   tick.end_ns, (int64_t)used_bytes);
	return 0;
}

int proc_memory_open(struct collection *into, struct collector **out, struct error *err)
{
	static const struct collector_ops ops = {.sample = sample_memory, .drop = drop};
	struct proc_host *self = collector_new(into, &ops, sizeof(*self));
	uint64_t used_bytes;
	if (!self)
		return error_memory(err);

	int rc = read_memory(self, &used_bytes);
	return collector_hand_over(&self->collector, check_readable(rc, "/proc/meminfo", err), out);
}

/* The first line is for `some`. */
static int read_stalled(struct proc_host *self, size_t index, uint64_t *out_us)
{
	return file_find_number(self->collector.into->root, pressures[index].path,
				"total=", &self->text, out_us);
}

static int read_pressure(struct collector *collector, struct error *err)
{
	struct proc_host *self = (struct proc_host *)collector;
	struct collection *into = collector->into;

	for (size_t i = 0; i < COUNT_OF(pressures); i++) {
		uint64_t now_us;
		if (read_stalled(self, i, &now_us) < 0) {
			collection_note_unreadable(into, pressures[i].metric,
						   "its file in /proc/pressure");
			continue;
		}
		sink_declare(into->sink, pressures[i].metric);
		if (self->has_baseline[i])
			sink_add(into->sink, pressures[i].metric, &(struct tuple){0},
				 into->tick_start_ns,
				 excess(now_us, self->stalled_us[i]) * NS_PER_US);
		self->has_baseline[i] = true;
		self->stalled_us[i] = now_us;
	}
	return 0;
}

static int sample_pressure(struct collector *collector, struct span tick, struct error *err)
{
	return read_pressure(collector, err);
}

int proc_pressure_open(struct collection *into, struct collector **out, struct error *err)
{
	static const struct collector_ops ops = {
		.begin = read_pressure, .sample = sample_pressure, .drop = drop};
	struct proc_host *self = collector_new(into, &ops, sizeof(*self));
	if (!self)
		return error_memory(err);

	int rc = -ENOENT;
	for (size_t i = 0; rc < 0 && i < COUNT_OF(pressures); i++)
		rc = read_stalled(self, i, &self->stalled_us[i]);
	return collector_hand_over(&self->collector, check_readable(rc, "/proc/pressure", err),
				   out);
}
