#include "collect/proc/diskstats.h"

#include <ctype.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/folder.h"
#include "collect/disk_names.h"

/* Longer than a request waits to be sent, during which the kernel does not call it in flight. */
#define QUIET_NS (30 * NS_PER_S)

enum { SECTOR_BYTES = 512 };

/* Those that follow the name. */
enum column {
	READS = 0,
	READ_SECTORS = 2,
	WRITES = 4,
	WRITTEN_SECTORS = 6,
	IN_FLIGHT = 8,
	COLUMN_COUNT,
};

static const unsigned metrics[DISK_COUNTER_COUNT] = {
	[DISK_READ_BYTES] = METRIC_DISK_READ_BYTES,
	[DISK_WRITE_BYTES] = METRIC_DISK_WRITE_BYTES,
	[DISK_READS] = METRIC_DISK_READS,
	[DISK_WRITES] = METRIC_DISK_WRITES,
};

struct sysfs_path {
	char text[DISK_NAME_SIZE + 32];
};

static struct sysfs_path path_of(const struct disk *disk, const char *file)
{
	struct sysfs_path path;
	char name[DISK_NAME_SIZE];

	memcpy(name, disk->name, sizeof(name));
	for (char *slash; (slash = strchr(name, '/'));)
		*slash = '!';
	snprintf(path.text, sizeof(path.text), "sys/class/block/%s/%s", name, file);
	return path;
}

/* 0 if there is no such file. */
static uint64_t read_number(struct diskstats *stats, int root, const struct disk *disk,
			    const char *file)
{
	if (file_read(root, path_of(disk, file).text, &stats->scratch) < 0)
		return 0;
	return strtoull((char *)stats->scratch.bytes.items, NULL, 10);
}

static bool rests_on_others(int root, const struct disk *disk)
{
	CLEANUP(folder_close) DIR *folder = folder_open(root, path_of(disk, "slaves").text);

	for (struct dirent *entry; folder && (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			return true;
	return false;
}

static uint64_t hash_of(const char *name, size_t length)
{
	return XXH3_64bits(name, length);
}

/* Works without sysfs: a partition has the name of a disk and a number, as sda1 and nvme0n1p1. */
static bool is_partition(const struct diskstats *stats, const char *name)
{
	size_t length = strlen(name);

	while (length && isdigit((unsigned char)name[length - 1]))
		length--;
	if (!name[length])
		return false;
	if (length > 1 && name[length - 1] == 'p' && isdigit((unsigned char)name[length - 2]))
		length--;
	return map_get(&stats->by_name_hash, hash_of(name, length));
}

/* Hidden disks are the paths to an NVMe namespace, which counts in their place. */
static void classify(struct diskstats *stats, int root, struct disk *disk)
{
	disk->counts = !disk_name_is_stacked(disk->name) && !is_partition(stats, disk->name) &&
		       !read_number(stats, root, disk, "partition") &&
		       !read_number(stats, root, disk, "hidden") && !rests_on_others(root, disk);
	if (disk->counts)
		disk->sequence = read_number(stats, root, disk, "diskseq");
}

struct disk *diskstats_get(struct diskstats *stats, int root, const char *name)
{
	size_t length = strnlen(name, DISK_NAME_SIZE - 1);
	uint64_t hash = hash_of(name, length);
	struct disk *disk = map_get_pointer(&stats->by_name_hash, hash);
	if (disk)
		return disk;

	disk = calloc(1, sizeof(*disk));
	if (!disk || vector_reserve(&stats->disks, stats->disks.count + 1) < 0 ||
	    map_put(&stats->by_name_hash, hash, (uintptr_t)disk) < 0) {
		free(disk);
		return NULL;
	}
	memcpy(disk->name, name, length);
	disk->resource.texts[TEXT_NAME] = disk->name;
	classify(stats, root, disk);
	return stats->disks.items[stats->disks.count++] = disk;
}

/* A disk that is made again counts from zero, and may have passed the old one's marks already. */
static bool is_remade(struct diskstats *stats, int root, struct disk *disk, const uint64_t *now)
{
	uint64_t sequence = read_number(stats, root, disk, "diskseq");
	/* A change of medium also takes a new number, but keeps the counts. */
	bool remade = sequence && sequence != disk->sequence &&
		      !read_number(stats, root, disk, "removable");

	disk->sequence = sequence ?: disk->sequence;
	for (int i = 0; i < DISK_COUNTER_COUNT; i++)
		remade |= now[i] < disk->marks[i];
	return remade;
}

static void advance(struct diskstats *stats, int root, struct disk *disk, const uint64_t *columns)
{
	const uint64_t now[DISK_COUNTER_COUNT] = {
		[DISK_READ_BYTES] = columns[READ_SECTORS] * SECTOR_BYTES,
		[DISK_WRITE_BYTES] = columns[WRITTEN_SECTORS] * SECTOR_BYTES,
		[DISK_READS] = columns[READS],
		[DISK_WRITES] = columns[WRITES],
	};
	bool moved = memcmp(now, disk->marks, sizeof(now)) != 0;

	disk->quiet = !moved && !columns[IN_FLIGHT];
	if (!moved)
		return;
	/* The past of a disk that was not listed before is unknown, so this is its baseline too. */
	if (!disk->round || is_remade(stats, root, disk, now))
		memset(disk->uncharged, 0, sizeof(disk->uncharged));
	else
		for (int i = 0; i < DISK_COUNTER_COUNT; i++)
			__builtin_add_overflow(disk->uncharged[i], now[i] - disk->marks[i],
					       &disk->uncharged[i]);
	memcpy(disk->marks, now, sizeof(now));
}

static int read_line(struct diskstats *stats, int root, char *line)
{
	uint64_t columns[COLUMN_COUNT];
	char *rest;

	if (!strtok_r(line, " ", &rest) || !strtok_r(NULL, " ", &rest))
		return 0;
	const char *name = strtok_r(NULL, " ", &rest);
	if (!name || disk_name_is_stacked(name))
		return 0;
	for (int i = 0; i < COLUMN_COUNT; i++) {
		char *start = rest;
		columns[i] = strtoull(start, &rest, 10);
		if (rest == start)
			return 0;
	}

	struct disk *disk = diskstats_get(stats, root, name);
	if (!disk)
		return -ENOMEM;
	if (disk->counts)
		advance(stats, root, disk, columns);
	disk->round = stats->round;
	return 0;
}

int diskstats_check(int root, struct error *err)
{
	if (faccessat(root, "proc/diskstats", R_OK, 0) < 0)
		return error_system(err, "cannot read /proc/diskstats");
	return 0;
}

int diskstats_read(struct diskstats *stats, int root, struct error *err)
{
	char *rest;

	if (file_read(root, "proc/diskstats", &stats->text) < 0)
		return error_system(err, "cannot read /proc/diskstats");
	stats->round++;
	for (char *line = strtok_r((char *)stats->text.bytes.items, "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest))
		if (read_line(stats, root, line) < 0)
			return error_memory(err);
	return 0;
}

int diskstats_begin(struct diskstats *stats, struct collection *into, struct error *err)
{
	for (int i = 0; i < DISK_COUNTER_COUNT; i++)
		sink_declare(into->sink, metrics[i]);
	return diskstats_read(stats, into->root, err);
}

void disk_charge(struct disk *disk, struct collection *into, struct resource *process,
		 enum disk_counter counter, uint64_t amount)
{
	struct tuple tuple = {.from = process, .to = &disk->resource};

	sink_add(into->sink, metrics[counter], &tuple, into->tick_start_ns, amount);
	disk->uncharged[counter] -= (int64_t)amount;
	disk->quiet &= !amount;
}

void diskstats_settle(struct diskstats *stats, struct collection *into)
{
	size_t kept = 0;

	VECTOR_EACH(entry, &stats->disks) {
		struct disk *disk = *entry;
		if (disk->round != stats->round) {
			map_remove(&stats->by_name_hash, hash_of(disk->name, strlen(disk->name)));
			free(disk);
			continue;
		}
		/* What a quiet disk has not counted, it never will: that must not hide later
		 * traffic. */
		if (!disk->quiet)
			disk->busy_ns = into->tick_start_ns;
		if (into->tick_start_ns - disk->busy_ns > QUIET_NS)
			memset(disk->uncharged, 0, sizeof(disk->uncharged));
		for (int i = 0; i < DISK_COUNTER_COUNT; i++)
			disk_charge(disk, into, NULL, i, MAX(disk->uncharged[i], 0));
		stats->disks.items[kept++] = disk;
	}
	stats->disks.count = kept;
}

void diskstats_free(struct diskstats *stats)
{
	VECTOR_EACH(disk, &stats->disks)
		free(*disk);
	vector_free(&stats->disks);
	map_free(&stats->by_name_hash);
	buffer_free(&stats->text);
	buffer_free(&stats->scratch);
}
