/*
 * The kernel's own count of each disk's traffic, and how much of it nobody has been charged with.
 * Only the devices at the bottom count: a partition's traffic is also its disk's, and that of dm,
 * md or a loop device is also that of the disks below. A zeroed table is empty.
 */
#pragma once

#include "base/bytes.h"
#include "collect/collector.h"

enum disk_counter {
	DISK_READ_BYTES,
	DISK_WRITE_BYTES,
	DISK_READS,
	DISK_WRITES,
	DISK_COUNTER_COUNT,
};

enum { DISK_NAME_SIZE = 32 };

struct disk {
	struct resource resource;
	char name[DISK_NAME_SIZE];
	bool counts;
	bool quiet;	   /* Nothing was in flight, completed or charged at the last reading. */
	int64_t busy_ns;   /* The start of the last tick in which it was not quiet. */
	uint64_t sequence; /* The kernel's, which tells a disk from an earlier one of its name. */
	uint64_t round;	   /* In which it was last listed. */
	uint64_t marks[DISK_COUNTER_COUNT];
	/* Negative for requests that were charged as they began, and are still in flight. */
	int64_t uncharged[DISK_COUNTER_COUNT];
};

struct diskstats {
	struct map by_name_hash;
	VECTOR(struct disk *) disks;
	struct buffer text;
	struct buffer scratch;
	uint64_t round;
};

/* Fails if there is no file to read. `root` holds proc/ and sys/. */
int diskstats_check(int root, struct error *err);
/* Declares the four counters, and reads the baseline. */
int diskstats_begin(struct diskstats *stats, struct collection *into, struct error *err);
/* Adds the growth since the last reading to what is uncharged. */
int diskstats_read(struct diskstats *stats, int root, struct error *err);
/* Finds or adds a disk, which lives until diskstats_settle(). NULL if memory ran out. */
struct disk *diskstats_get(struct diskstats *stats, int root, const char *name);
/* Writes a row, and takes its amount off what is uncharged. A NULL process is (unattributed). */
void disk_charge(struct disk *disk, struct collection *into, struct resource *process,
		 enum disk_counter counter, uint64_t amount);
/* Writes all that is uncharged as (unattributed), and forgets the disks that are gone. */
void diskstats_settle(struct diskstats *stats, struct collection *into);
void diskstats_free(struct diskstats *stats);
