#include "collect/bpf/split.h"

#include "base/owned.h"

enum {
	/* A history that is idle so long is dropped, in case that the process's end was lost. */
	IDLE_ROUNDS = 1024
};

struct history {
	struct cpu_usage sampled;
	uint64_t kernel_ns; /* Charged so far. */
	uint64_t round;
	bool ended;
};

static uint64_t key_of(const struct resource *process)
{
	return process->birth * 0x9e3779b97f4a7c15U + process->number;
}

static int by_process(const void *left, const void *right)
{
	const struct resource *a = ((const struct ledger_entry *)left)->who;
	const struct resource *b = ((const struct ledger_entry *)right)->who;

	return COMPARE(key_of(a), key_of(b)) ?: COMPARE(a->since_ns, b->since_ns);
}

static uint64_t kernel_part(const struct cpu_usage *sampled)
{
	if (!sampled->kernel_ns)
		return 0;
	return (uint128_t)sampled->time_ns * sampled->kernel_ns /
	       (sampled->user_ns + sampled->kernel_ns);
}

/* Each incarnation follows its own samples as far as the sum for the process allows. */
static void divide(struct history *history, struct ledger_entry *first, struct ledger_entry *end)
{
	uint64_t before_ns = history->sampled.time_ns;

	for (struct ledger_entry *entry = first; entry < end; entry++)
		cpu_usage_add(&history->sampled, &entry->usage);
	uint64_t time_ns = history->sampled.time_ns - before_ns;
	uint64_t kernel_ns =
		MIN(excess(kernel_part(&history->sampled), history->kernel_ns), time_ns);
	history->kernel_ns += kernel_ns;

	for (struct ledger_entry *entry = first; entry < end; entry++) {
		struct cpu_usage *usage = &entry->usage;
		time_ns -= usage->time_ns;
		uint64_t own_ns = MIN(kernel_part(usage), kernel_ns);
		usage->kernel_ns = MAX(own_ns, excess(kernel_ns, time_ns));
		usage->user_ns = usage->time_ns - usage->kernel_ns;
		kernel_ns -= usage->kernel_ns;
	}
}

static bool is_over(const void *record, const void *context)
{
	const struct history *history = record;
	const struct split *split = context;

	return history->ended || split->round - history->round > IDLE_ROUNDS;
}

int split_end(struct split *split, const struct resource *process)
{
	struct history *history = owned_get(&split->histories, key_of(process), sizeof(*history));

	if (!history)
		return -ENOMEM;
	history->ended = true;
	return 0;
}

int split_apply(struct split *split, struct ledger *processes)
{
	struct ledger_entry *entries = processes->entries.items;

	split->round++;
	vector_sort(&processes->entries, by_process);
	for (size_t first = 0, end = 0; first < processes->entries.count; first = end) {
		uint64_t key = key_of(entries[first].who);
		while (end < processes->entries.count && key_of(entries[end].who) == key)
			end++;
		struct history *history = owned_get(&split->histories, key, sizeof(*history));
		if (!history)
			return -ENOMEM;
		history->round = split->round;
		divide(history, entries + first, entries + end);
	}
	owned_drop_if(&split->histories, is_over, split);
	return 0;
}

void split_free(struct split *split)
{
	owned_free(&split->histories);
}
