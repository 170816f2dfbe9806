/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Bytes and requests are charged as they enter a disk's queue, which takes one event each and no
 * pair. Only a latency needs the completion too.
 */
#include "collect/bpf/disk_pages.bpf.h"
#include "collect/bpf/disk_report.h"
#include "collect/bpf/tally.bpf.h"
#include "collect/disk_names.h"

#define HANDOVER_LIFE_NS 30000000000ULL
/* So many leading bits of a latency choose its bucket, whose values then differ by 3% at most. */
#define BUCKET_BITS 6

/* Latencies give way first. The last quarter is for (other), which needs it for its buckets. */
enum {
	LATENCY_LIMIT = TALLY_ENTRIES / 2,
	TRAFFIC_LIMIT = TALLY_ENTRIES * 3 / 4,
	OTHER_LATENCY_LIMIT = TALLY_ENTRIES * 15 / 16,
};

char licence[] SEC("license") = "Dual MIT/GPL";

const volatile struct disk_settings settings SEC(".rodata.disk");

/* By a request's first bio and its disk: when it began, and its owner. */
NOTES(requests, 16384);
/*
 * By a disk and a sector: the owner and, above it, the size of what a stacked device is passing
 * down. dm-crypt and RAID do that from threads of their own.
 */
NOTES(handovers, 16384);

__noinline int charge(const struct disk_subject *subject, __u32 owner_number, __u64 count,
		      __u64 amount)
{
	if (!subject)
		return 0;

	struct owner *owner = bpf_map_lookup_elem(&owners, &owner_number);
	bool is_latency = subject->topic == TOPIC_LATENCY;
	struct tally_key key = {0};
	if (owner)
		key.owner = *owner;
	*(struct disk_subject *)key.subject = *subject;
	if (tally_add(&key, is_latency ? LATENCY_LIMIT : TRAFFIC_LIMIT, count, amount))
		return 0;
	key.owner = (struct owner){.pid = TALLY_OTHER_PID};
	if (!tally_add(&key, is_latency ? OTHER_LATENCY_LIMIT : TALLY_ENTRIES, count, amount))
		tally_count_loss();
	return 0;
}

/* Sorts an operation as /proc/diskstats does. False for one that it keeps apart or ignores. */
static __always_inline bool describe(struct gendisk *disk, __u32 flags,
				     struct disk_subject *subject)
{
	__u32 operation = flags & REQ_OP_MASK;

	if (operation == REQ_OP_FLUSH || operation == REQ_OP_DISCARD || operation >= REQ_OP_DRV_IN)
		return false;
	*subject = (struct disk_subject){.topic = operation & 1 ? TOPIC_WRITES : TOPIC_READS};
	bpf_probe_read_kernel_str(subject->name, sizeof(subject->name), disk->disk_name);
	return true;
}

/* A place among a bio's pages, and the latest run of them that has one owner. */
struct walk {
	struct disk_subject subject;
	__u64 vector;
	__u32 done; /* Of that vector's bytes. */
	__u32 left; /* Of the bio's. */
	__u32 run_owner;
	__u32 run_bytes;
};

/* Gives page_dirtier() of the next page, and steps past the bio's part of it. */
static __always_inline __u64 step(struct walk *walk)
{
	struct bio_vec *vector = (struct bio_vec *)walk->vector;
	__u64 page = (__u64)BPF_CORE_READ(vector, bv_page);
	__u64 offset = (__u64)BPF_CORE_READ(vector, bv_offset) + walk->done;
	__u32 length = BPF_CORE_READ(vector, bv_len);
	__u64 number = offset >> settings.page_shift;
	__u32 bytes = ((number + 1) << settings.page_shift) - offset;

	if (bytes >= length - walk->done) {
		bytes = length - walk->done;
		walk->vector += bpf_core_type_size(struct bio_vec);
		walk->done = 0;
	} else {
		walk->done += bytes;
	}
	walk->left -= bytes < walk->left ? bytes : walk->left;
	return page_dirtier(page + number * bpf_core_type_size(struct page));
}

static long charge_page(__u32 index, struct walk *walk)
{
	__u32 left = walk->left;
	__u32 owner = step(walk);

	if (owner != walk->run_owner) {
		charge(&walk->subject, walk->run_owner, 0, walk->run_bytes);
		walk->run_owner = owner;
		walk->run_bytes = 0;
	}
	walk->run_bytes += left - walk->left;
	return !walk->left;
}

/* Charges the bytes of a file that several processes have dirtied, after the first page. */
__noinline int charge_pages(const struct walk *start)
{
	if (!start)
		return 0;

	struct walk walk = *start;
	if (walk.left)
		bpf_loop(walk.left >> SECTOR_SHIFT, charge_page, &walk, 0);
	return charge(&walk.subject, walk.run_owner, 0, walk.run_bytes);
}

__noinline int hand_over(__u32 disk, __u64 sector, __u32 owner, __u64 bytes)
{
	__u64 key = hash_pair(disk, sector);

	return note_put(&handovers, key, bpf_ktime_get_ns(), bytes << 32 | owner);
}

/* The owner of the bytes that start there, or -1. The rest of a bio that was split comes next. */
__noinline __s64 handed_owner(__u32 disk, __u64 sector, __u64 bytes)
{
	__u64 key = hash_pair(disk, sector);
	struct note *note = note_find(&handovers, key);
	if (!note || bpf_ktime_get_ns() - note->time > HANDOVER_LIFE_NS)
		return -1;

	__u32 owner = note->value;
	__u64 handed_bytes = note->value >> 32;
	if (bytes && bytes < handed_bytes)
		hand_over(disk, sector + (bytes >> SECTOR_SHIFT), owner, handed_bytes - bytes);
	return owner;
}

/* Sets the run to the bio's first, and gives whether others may follow it. */
static __always_inline bool find_owner(struct bio *bio, struct walk *walk)
{
	__u32 bytes = bio->bi_iter.bi_size;
	__u64 dirtier = 0;

	walk->vector = (__u64)BPF_CORE_READ(bio, bi_io_vec);
	if (walk->subject.topic == TOPIC_WRITES && bytes && walk->vector) {
		walk->vector += (__u64)bio->bi_iter.bi_idx * bpf_core_type_size(struct bio_vec);
		walk->done = bpf_core_field_exists(bio->bi_iter.bi_bvec_done)
				     ? BPF_CORE_READ(bio, bi_iter.bi_bvec_done)
				     : BPF_CORE_READ(bio, bi_iter.bi_offset);
		walk->left = bytes;
		dirtier = step(walk);
	}
	walk->run_owner = dirtier;
	walk->run_bytes = bytes - walk->left;
	if (dirtier)
		return dirtier & FILE_IS_SHARED;

	__s64 handed = -1;
	if (bpf_get_current_task_btf()->flags & PF_KTHREAD && bytes)
		handed = handed_owner(bio->bi_bdev->bd_disk->part0->bd_dev, bio->bi_iter.bi_sector,
				      bytes);
	walk->run_owner = handed >= 0 ? handed : current_owner_number();
	return false;
}

static __always_inline __u64 request_key(struct bio *bio, struct gendisk *disk)
{
	return hash_pair(address_of(bio), address_of(disk));
}

enum arrival {
	STARTS_REQUEST,
	JOINS_FRONT,
	JOINS_BACK,
};

static __always_inline int charge_bio(struct bio *bio, enum arrival arrival)
{
	struct gendisk *disk = bio->bi_bdev->bd_disk;
	struct walk walk = {0};
	__u32 count = arrival == STARTS_REQUEST;

	if (!describe(disk, bio->bi_opf, &walk.subject) || disk_name_is_stacked(walk.subject.name))
		return 0;
	bool shared = find_owner(bio, &walk);
	charge(&walk.subject, walk.run_owner, count, shared ? 0 : bio->bi_iter.bi_size);
	if (shared)
		charge_pages(&walk);
	if (arrival != JOINS_BACK) {
		__u64 key = request_key(bio, disk);
		note_put(&requests, key, bpf_ktime_get_ns(), walk.run_owner);
	}
	return 0;
}

SEC("tp_btf/writeback_dirty_folio")
int BPF_PROG(on_dirty, struct folio *folio, struct address_space *mapping)
{
	if (mapping)
		note_dirtier(folio, mapping);
	return 0;
}

SEC("tp_btf/block_getrq")
int BPF_PROG(on_request, struct bio *bio)
{
	return charge_bio(bio, STARTS_REQUEST);
}

SEC("tp_btf/block_bio_frontmerge")
int BPF_PROG(on_front_merge, struct bio *bio)
{
	return charge_bio(bio, JOINS_FRONT);
}

SEC("tp_btf/block_bio_backmerge")
int BPF_PROG(on_back_merge, struct bio *bio)
{
	return charge_bio(bio, JOINS_BACK);
}

/* A device without a queue of requests takes bios as they come: zram and pmem, or dm and md. */
SEC("tp_btf/block_bio_queue")
int BPF_PROG(on_bio, struct bio *bio)
{
	struct gendisk *disk = bio->bi_bdev->bd_disk;
	struct walk walk = {0};

	if (disk->queue->mq_ops || !describe(disk, bio->bi_opf, &walk.subject))
		return 0;
	if (!disk_name_is_stacked(walk.subject.name))
		return charge_bio(bio, STARTS_REQUEST);
	find_owner(bio, &walk);
	if (bio->bi_iter.bi_size)
		hand_over(disk->part0->bd_dev, bio->bi_iter.bi_sector, walk.run_owner,
			  bio->bi_iter.bi_size);
	return 0;
}

SEC("tp_btf/block_bio_remap")
int BPF_PROG(on_remap, struct bio *bio, __u32 from_device, __u64 from_sector)
{
	struct block_device *device = bio->bi_bdev;
	__u32 bytes = bio->bi_iter.bi_size;

	/* A partition's own step changes nothing, as handovers are by sectors of the whole disk. */
	if (device->bd_dev == from_device || !bytes)
		return 0;
	__s64 owner = handed_owner(from_device, from_sector, bytes);
	if (owner >= 0)
		hand_over(device->bd_disk->part0->bd_dev,
			  device->bd_start_sect + bio->bi_iter.bi_sector, owner, bytes);
	return 0;
}

static __always_inline __u32 bucket_of(__u64 ns)
{
	__u32 shift = 0;

#pragma unroll
	for (int bits = 32; bits; bits /= 2) {
		/* Without a branch, which the verifier would have to follow both ways. */
		__u64 above = ns >> (BUCKET_BITS - 1) >> bits;
		barrier_var(above);
		__u64 negated = -above;
		barrier_var(negated);
		__u32 by = (negated >> 63) * bits;
		ns >>= by;
		shift += by;
	}
	return shift << BUCKET_BITS | ns;
}

/* Without a note, a request began before we looked, or has been timed at an earlier part. */
static __always_inline int end_request(struct bio *bio, struct gendisk *disk, __u32 flags,
				       bool merged)
{
	struct disk_subject subject;
	__u64 key = request_key(bio, disk);
	struct note *note = note_find(&requests, key);

	if (!note || !describe(disk, flags, &subject))
		return 0;
	__u32 owner = note->value;
	__s64 latency_ns = bpf_ktime_get_ns() - note->time;
	note_erase(note);
	if (merged)
		return charge(&subject, owner, -1, 0);
	if (latency_ns < 0)
		latency_ns = 0;
	subject.topic = TOPIC_LATENCY;
	subject.bucket = bucket_of(latency_ns);
	return charge(&subject, owner, 1, latency_ns);
}

SEC("tp_btf/block_rq_merge")
int BPF_PROG(on_merge, struct request *request)
{
	return end_request(request->bio, request->q->disk, request->cmd_flags, true);
}

SEC("tp_btf/block_rq_complete")
int BPF_PROG(on_complete, struct request *request)
{
	return end_request(request->bio, request->q->disk, request->cmd_flags, false);
}

SEC("tp_btf/block_bio_complete")
int BPF_PROG(on_bio_done, struct request_queue *queue, struct bio *bio)
{
	return queue->mq_ops ? 0 : end_request(bio, queue->disk, bio->bi_opf, false);
}
