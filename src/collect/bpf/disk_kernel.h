/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The fields of the block layer and the page cache that the disk programs read. */
#pragma once

#include "collect/bpf/file_kernel.h"

#define PF_WQ_WORKER 0x00000020
#define PF_KTHREAD 0x00200000
#define SECTOR_SHIFT 9
#define REQ_OP_MASK 0xff
#define REQ_OP_FLUSH 2
#define REQ_OP_DISCARD 3
#define REQ_OP_DRV_IN 34

enum pageflags {
	PG_writeback,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct xarray {
	unsigned xa_flags;
};

struct address_space {
	struct inode *host;
	struct xarray i_pages;
};

struct page {
	unsigned long compound_head;
	unsigned long compound_info; /* Its later name. */
};

struct folio {
	struct address_space *mapping;
	unsigned long index;
};

struct request_queue {
	const struct blk_mq_ops *mq_ops;
	struct gendisk *disk;
};

struct gendisk {
	char disk_name[32];
	struct block_device *part0;
	struct request_queue *queue;
};

struct block_device {
	__u64 bd_start_sect;
	__u32 bd_dev;
	struct gendisk *bd_disk;
};

struct bio_vec {
	struct page *bv_page;
	unsigned bv_len;
	unsigned bv_offset;
};

struct bvec_iter {
	__u64 bi_sector;
	unsigned bi_size;
	unsigned bi_idx;
	unsigned bi_bvec_done;
	unsigned bi_offset; /* Its later name. */
};

struct bio {
	struct block_device *bi_bdev;
	unsigned bi_opf;
	struct bvec_iter bi_iter;
	struct bio_vec *bi_io_vec;
};

struct request {
	struct request_queue *q;
	unsigned cmd_flags;
	struct bio *bio;
};

#pragma clang attribute pop

/* The verifier allows no arithmetic on a pointer, but a copy of one is a number. */
static __always_inline __u64 address_of(const void *pointer)
{
	__u64 address;

	bpf_probe_read_kernel(&address, sizeof(address), &pointer);
	return address;
}
