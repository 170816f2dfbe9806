#include "collect/proc/nics.h"

#include <ctype.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/owned.h"

enum column {
	RX_BYTES,
	RX_PACKETS,
	TX_BYTES = 8,
	TX_PACKETS,
	COLUMN_COUNT,
};

struct nic {
	uint64_t counters[COLUMN_COUNT];
	uint64_t round;
};

struct proc_nics {
	struct collector collector;
	const char *path;
	struct buffer text;
	struct map nics; /* By the name's hash. */
	uint64_t round;
};

/* Some drivers count in 32 bits, so a count may go back if it was near the top. */
static bool may_follow(uint64_t before, uint64_t now)
{
	return now >= before || (before <= UINT32_MAX && (uint32_t)(now - before) <= INT32_MAX);
}

/* A wrap takes one count back, and a new device of the same name takes back its packets too. */
static bool is_same_device(const uint64_t *before, const uint64_t *now)
{
	return may_follow(before[RX_BYTES], now[RX_BYTES]) &&
	       may_follow(before[TX_BYTES], now[TX_BYTES]) &&
	       now[RX_PACKETS] >= before[RX_PACKETS] && now[TX_PACKETS] >= before[TX_PACKETS];
}

static uint64_t growth(uint64_t before, uint64_t now)
{
	return now >= before ? now - before : (uint32_t)(now - before);
}

static int read_line(struct proc_nics *self, char *line)
{
	struct collection *into = self->collector.into;
	char *at = strrchr(line, ':');
	uint64_t now[COLUMN_COUNT];

	if (!at)
		return 0;
	*at++ = '\0';
	for (unsigned column = 0; column < COLUMN_COUNT; column++) {
		at += strspn(at, " ");
		if (!isdigit((uint8_t)*at))
			return 0;
		now[column] = strtoull(at, &at, 10);
	}
	const char *name = line + strspn(line, " ");
	struct nic *nic = owned_get(&self->nics, XXH3_64bits(name, strlen(name)), sizeof(*nic));
	if (!nic)
		return -ENOMEM;

	if (nic->round && is_same_device(nic->counters, now)) {
		struct tuple tuple = {.from = &(struct resource){.texts[TEXT_NAME] = name}};
		sink_add(into->sink, METRIC_NIC_RX_BYTES, &tuple, into->tick_start_ns,
			 growth(nic->counters[RX_BYTES], now[RX_BYTES]));
		sink_add(into->sink, METRIC_NIC_TX_BYTES, &tuple, into->tick_start_ns,
			 growth(nic->counters[TX_BYTES], now[TX_BYTES]));
	}
	memcpy(nic->counters, now, sizeof(now));
	nic->round = self->round;
	return 0;
}

static bool is_gone(const void *record, const void *context)
{
	return ((const struct nic *)record)->round != ((const struct proc_nics *)context)->round;
}

static int read_nics(struct proc_nics *self, struct error *err)
{
	struct collection *into = self->collector.into;

	if (file_read(into->root, self->path, &self->text) < 0) {
		collection_note_unreadable(into, METRIC_NIC_RX_BYTES, "/proc/net/dev");
		collection_note_unreadable(into, METRIC_NIC_TX_BYTES, "/proc/net/dev");
		return 0;
	}
	self->round++;
	char *rest = (char *)self->text.bytes.items;
	for (char *line; (line = strsep(&rest, "\n"));)
		if (read_line(self, line) < 0)
			return error_memory(err);
	owned_drop_if(&self->nics, is_gone, self);
	return 0;
}

static int begin(struct collector *collector, struct error *err)
{
	sink_declare(collector->into->sink, METRIC_NIC_RX_BYTES);
	sink_declare(collector->into->sink, METRIC_NIC_TX_BYTES);
	return read_nics((struct proc_nics *)collector, err);
}

static int sample(struct collector *collector, struct span tick, struct error *err)
{
	return read_nics((struct proc_nics *)collector, err);
}

static void drop(struct collector *collector)
{
	struct proc_nics *self = (struct proc_nics *)collector;

	buffer_free(&self->text);
	owned_free(&self->nics);
	free(self);
}

int proc_nics_open(struct collection *into, struct collector **out, struct error *err)
{
	static const struct collector_ops ops = {.begin = begin, .sample = sample, .drop = drop};
	struct proc_nics *self = collector_new(into, &ops, sizeof(*self));
	if (!self)
		return error_memory(err);

	self->path = collection_choose(into, "proc/net/dev", "proc/1/net/dev");
	int rc = file_read(into->root, self->path, &self->text);
	return collector_hand_over(&self->collector, check_readable(rc, "/proc/net/dev", err), out);
}
