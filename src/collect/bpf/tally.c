#include "collect/bpf/tally.h"

#include <sys/mman.h>

int tally_map(struct tally *tally, struct error *err)
{
	void *table = mmap(NULL, sizeof(*tally->table), PROT_READ | PROT_WRITE, MAP_SHARED,
			   bpf_object__find_map_fd_by_name(tally->probes.object, "tally"), 0);

	if (table == MAP_FAILED)
		return error_system(err, "cannot map the BPF programs' table");
	tally->table = table;
	return 0;
}

static uint64_t count_lost(const struct tally *tally)
{
	return __atomic_load_n(&tally->table->lost, __ATOMIC_RELAXED) +
	       probes_missed(&tally->probes);
}

static uint64_t take(__u64 *sum)
{
	return __atomic_load_n(sum, __ATOMIC_RELAXED)
		       ? __atomic_exchange_n(sum, 0, __ATOMIC_ACQUIRE)
		       : 0;
}

static size_t entries_in_use(const struct tally_side *side)
{
	size_t used = __atomic_load_n(&side->used, __ATOMIC_RELAXED);

	return MIN(used, TALLY_ENTRIES);
}

void tally_begin(struct tally *tally)
{
	struct tally_side *side = &tally->table->sides[tally->table->side];

	for (size_t i = 0, count = entries_in_use(side); i < count; i++) {
		take(&side->entries[i].sums[0]);
		take(&side->entries[i].sums[1]);
	}
	tally->lost = count_lost(tally);
}

static int empty_side(struct tally_side *side, struct collection *into, tally_visit *visit,
		      void *context)
{
	for (size_t i = 0, count = entries_in_use(side); i < count; i++) {
		struct tally_entry *entry = &side->entries[i];
		const uint64_t sums[2] = {take(&entry->sums[0]), take(&entry->sums[1])};
		struct resource *process = &resource_other;

		if (!sums[0] && !sums[1])
			continue;
		if (entry->key.owner.pid != TALLY_OTHER_PID)
			TRY(identities_owner(&into->identities, &entry->key.owner, &process));
		TRY(visit(context, process, entry->key.subject, sums));
	}
	return 0;
}

int tally_drain(struct tally *tally, struct collection *into, tally_visit *visit, void *context,
		struct error *err)
{
	struct tally_table *table = tally->table;
	struct tally_side *filled = &table->sides[table->side];
	struct tally_side *next = &table->sides[!table->side];

	/* A program that was running at the last swap may have added to this side afterwards. */
	if (empty_side(next, into, visit, context) < 0)
		return error_memory(err);
	if (next->used)
		memset(next->index, 0, sizeof(next->index));
	next->used = 0;
	__atomic_store_n(&table->side, !table->side, __ATOMIC_SEQ_CST);
	if (empty_side(filled, into, visit, context) < 0)
		return error_memory(err);

	uint64_t lost = count_lost(tally);
	collection_count_loss(into, lost - tally->lost);
	tally->lost = lost;
	return 0;
}

void tally_close(struct tally *tally)
{
	if (tally->table)
		munmap(tally->table, sizeof(*tally->table));
	probes_close(&tally->probes);
	*tally = (struct tally){0};
}
