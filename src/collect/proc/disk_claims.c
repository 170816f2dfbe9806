#include "collect/proc/disk_claims.h"

#include <xxhash.h>

#include "base/owned.h"
#include "collect/proc/census.h"
#include "collect/proc/diskstats.h"
#include "collect/proc/numbers.h"

/* What no disk has moved by then went elsewhere, as to a network filesystem. */
static const int64_t patience_ns[] = {
	[DISK_READ_BYTES] = 2 * NS_PER_S,
	[DISK_WRITE_BYTES] = 60 * NS_PER_S,
};

struct claim {
	struct owner owner;
	struct resource *process; /* In this tick. */
	uint64_t bytes[COUNT_OF(patience_ns)];
	int64_t made_ns[COUNT_OF(patience_ns)];
};

struct disk_claims {
	struct collector collector;
	struct diskstats stats;
	struct map by_owner;
	VECTOR(struct claim *) open;
};

static int take_claim(struct disk_claims *self, const struct census_process *member, int64_t now_ns)
{
	const uint64_t bytes[] = {
		[DISK_READ_BYTES] = member->io.read_bytes,
		[DISK_WRITE_BYTES] = member->io.write_bytes,
	};
	struct claim *claim =
		owned_get(&self->by_owner, XXH3_64bits(&member->owner, sizeof(member->owner)),
			  sizeof(*claim));

	if (!claim || !census_identify(self->collector.into, member))
		return -ENOMEM;
	claim->owner = member->owner;
	for (size_t i = 0; i < COUNT_OF(bytes); i++) {
		claim->bytes[i] += bytes[i];
		claim->made_ns[i] = bytes[i] ? now_ns : claim->made_ns[i];
	}
	claim->bytes[DISK_WRITE_BYTES] =
		excess(claim->bytes[DISK_WRITE_BYTES], member->io.cancelled_bytes);
	return 0;
}

/* Naming a claimant in every tick keeps its labels after it has ended. */
static int gather(struct disk_claims *self, int64_t now_ns)
{
	struct collection *into = self->collector.into;

	VECTOR_EACH(member, &into->census->processes) {
		const struct task_io *io = &(*member)->io;
		if (io->read_bytes || io->write_bytes || io->cancelled_bytes)
			TRY(take_claim(self, *member, now_ns));
	}
	self->open.count = 0;
	for (size_t i = 0; i < self->by_owner.capacity; i++) {
		struct claim *claim = (void *)(uintptr_t)self->by_owner.entries[i].value;
		if (!claim)
			continue;
		TRY(identities_owner(&into->identities, &claim->owner, &claim->process));
		TRY(vector_push(&self->open, claim));
	}
	return 0;
}

/* Each claim gets the same part of what it asks for. */
static void meet_claims(struct disk_claims *self, struct disk *disk, enum disk_counter counter)
{
	uint64_t asked = 0;

	if (disk->uncharged[counter] <= 0)
		return;
	VECTOR_EACH(claim, &self->open)
		asked += (*claim)->bytes[counter];
	uint64_t left = MIN(asked, (uint64_t)disk->uncharged[counter]);
	VECTOR_EACH(claim, &self->open) {
		uint64_t *bytes = &(*claim)->bytes[counter];
		uint64_t share = asked ? (uint128_t)left * *bytes / asked : 0;
		disk_charge(disk, self->collector.into, (*claim)->process, counter, share);
		asked -= *bytes;
		left -= share;
		*bytes -= share;
	}
}

/* Pages of a file that someone else deleted are never written, and must not wait for others'
 * writes. */
static void cap_write_claims(struct disk_claims *self)
{
	CLEANUP(buffer_free) struct buffer text = {0};
	uint64_t dirty_kib, writing_kib;

	if (!self->open.count ||
	    file_find_number(self->collector.into->root, "proc/meminfo", "Dirty:", &text,
			     &dirty_kib) < 0 ||
	    text_find_number((char *)text.bytes.items, "Writeback:", &writing_kib) < 0)
		return;
	VECTOR_EACH(claim, &self->open)
		(*claim)->bytes[DISK_WRITE_BYTES] =
			MIN((*claim)->bytes[DISK_WRITE_BYTES], (dirty_kib + writing_kib) * 1024);
}

static bool is_settled(const void *record, const void *context)
{
	const struct claim *claim = record;

	return !claim->bytes[DISK_READ_BYTES] && !claim->bytes[DISK_WRITE_BYTES];
}

static int begin(struct collector *collector, struct error *err)
{
	TRY(census_take(collector->into, err));
	return diskstats_begin(&((struct disk_claims *)collector)->stats, collector->into, err);
}

static int sample(struct collector *collector, struct span tick, struct error *err)
{
	struct disk_claims *self = (struct disk_claims *)collector;
	struct collection *into = collector->into;

	TRY(census_take(into, err));
	if (gather(self, tick.end_ns) < 0)
		return error_memory(err);
	TRY(diskstats_read(&self->stats, into->root, err));
	for (enum disk_counter counter = 0; counter < COUNT_OF(patience_ns); counter++) {
		VECTOR_EACH(disk, &self->stats.disks)
			meet_claims(self, *disk, counter);
		VECTOR_EACH(claim, &self->open)
			if (tick.end_ns - (*claim)->made_ns[counter] > patience_ns[counter])
				(*claim)->bytes[counter] = 0;
	}
	cap_write_claims(self);
	diskstats_settle(&self->stats, into);
	owned_drop_if(&self->by_owner, is_settled, NULL);
	return 0;
}

static void drop(struct collector *collector)
{
	struct disk_claims *self = (struct disk_claims *)collector;

	diskstats_free(&self->stats);
	owned_free(&self->by_owner);
	vector_free(&self->open);
	free(self);
}

int proc_disk_claims_open(struct collection *into, struct collector **out, struct error *err)
{
	static const struct collector_ops ops = {.begin = begin, .sample = sample, .drop = drop};

	TRY(diskstats_check(into->root, err));
	TRY(census_open(into, err));
	*out = collector_new(into, &ops, sizeof(struct disk_claims));
	return *out ? 0 : error_memory(err);
}
