/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Who dirtied each page that is still to be written. A note for each page would be too much, so:
 * - a file's note names whoever dirtied it while it was clean, which is mostly all there is to say;
 * - an extent's note names a second process, and which of 32 pages are its;
 * - a page's note names any other.
 * Owners are known here by a number, 0 for nobody, which outlives their process.
 */
#pragma once

#include "collect/bpf/disk_kernel.h"
#include "collect/bpf/notes.bpf.h"
#include "collect/bpf/owner.bpf.h"

/* Above an owner's number in a file's note. */
#define FILE_IS_SHARED (1ULL << 32)
#define FILE_AGE_SHIFT 33

/* Above an owner's number in what page_dirtier() gives, beside FILE_IS_SHARED. */
#define PAGE_IN_WRITEBACK (1ULL << 33)

/* The page cache's three marks lie above the flags for allocation, however many those are. */
#define XARRAY_MARKS 0xffff0000U
#define MAPPING_FLAGS 3
#define EXTENT_PAGES 32

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, __u32);
	__type(value, struct owner);
} owners SEC(".maps");

NOTES(dirtiers, 131072);

/* Global, as are the others here that many call, so that the verifier goes through it once. */
__noinline __u32 current_owner_number(void)
{
	struct owner owner = {0};

	owner_read(bpf_get_current_task_btf(), &owner);
	if (!owner.pid)
		return 0;
	__u32 number = (__u32)hash_words(&owner, sizeof(owner)) ?: 1;
	if (!bpf_map_lookup_elem(&owners, &number))
		bpf_map_update_elem(&owners, &number, &owner, BPF_NOEXIST);
	return number;
}

/* Keys that lie under a file's note, and lapse when the file is next clean. */
struct page_keys {
	__u64 extent;
	__u64 page;
	__u64 bit; /* The page's, in its extent's note. */
};

static __always_inline struct page_keys keys_of(__u64 file_key, __u64 file, __u64 index)
{
	__u64 base = hash_step(file_key, file >> FILE_AGE_SHIFT);

	return (struct page_keys){
		.extent = hash_step(base, ~(index / EXTENT_PAGES)),
		.page = hash_step(base, index),
		.bit = 1ULL << (32 + index % EXTENT_PAGES),
	};
}

static __always_inline void note_shared_page(const struct page_keys *keys, __u32 first, __u32 owner,
					     __u64 now)
{
	struct note *page = note_find(&dirtiers, keys->page);
	if (page)
		note_erase(page);

	struct note *extent = note_find(&dirtiers, keys->extent);
	if (extent && (__u32)extent->value == owner) {
		extent->value |= keys->bit;
		extent->time = now;
		return;
	}
	if (extent)
		extent->value &= ~keys->bit;
	if (owner == first)
		return;
	__u64 key = extent ? keys->page : keys->extent;
	note_put(&dirtiers, key, now, keys->bit | owner);
}

/* Runs under the lock of the file's pages, just before the page is marked. */
static __always_inline void note_dirtier(struct folio *folio, struct address_space *mapping)
{
	__u64 key = hash_step(0, address_of(mapping));
	__u64 now = bpf_jiffies64();
	bool clean = !(mapping->i_pages.xa_flags & XARRAY_MARKS);
	struct note *file = clean ? 0 : note_find(&dirtiers, key);

	/* Writeback that puts a page off for later dirties it again, but does not take it over. */
	if (file && bpf_get_current_task_btf()->flags & PF_WQ_WORKER &&
	    (mapping->host->i_mode & S_IFMT) == S_IFREG)
		return;

	__u32 owner = current_owner_number();
	__u64 value;
	if (file) {
		file->time = now;
		if ((__u32)file->value != owner)
			file->value |= FILE_IS_SHARED;
		value = file->value;
	} else {
		/* Pages that were dirty before we looked are nobody's. */
		value = (__u64)bpf_get_prandom_u32() << FILE_AGE_SHIFT |
			(clean ? owner : FILE_IS_SHARED);
		note_put(&dirtiers, key, now, value);
	}
	if (value & FILE_IS_SHARED) {
		struct page_keys keys = keys_of(key, value, folio->index);
		note_shared_page(&keys, value, owner, now);
	}
}

/* A tail page holds its head's address or, in later kernels, a mask that gives it. */
static __always_inline struct folio *folio_of(__u64 address)
{
	struct page *page = (struct page *)address;
	__s64 link = bpf_core_field_exists(page->compound_head)
			     ? BPF_CORE_READ(page, compound_head)
			     : BPF_CORE_READ(page, compound_info);

	if (!(link & 1))
		return (struct folio *)address;
	return (struct folio *)(link > -(1 << 28) && link < 0 ? address & link : link - 1);
}

/* 0 unless the page cache is writing this page back. */
__noinline __u64 page_dirtier(__u64 page)
{
	struct folio *folio = folio_of(page);
	__u64 flags;

	bpf_probe_read_kernel(&flags, sizeof(flags), folio);
	if (!(flags >> bpf_core_enum_value(enum pageflags, PG_writeback) & 1))
		return 0;
	__u64 mapping = (__u64)BPF_CORE_READ(folio, mapping);
	if (!mapping || mapping & MAPPING_FLAGS)
		return 0;

	__u64 key = hash_step(0, mapping);
	struct note *note = note_find(&dirtiers, key);
	__u64 file = note ? note->value : 0;
	if (!(file & FILE_IS_SHARED))
		return PAGE_IN_WRITEBACK | (__u32)file;

	struct page_keys keys = keys_of(key, file, BPF_CORE_READ(folio, index));
	note = note_find(&dirtiers, keys.extent);
	if (!note || !(note->value & keys.bit))
		note = note_find(&dirtiers, keys.page);
	return PAGE_IN_WRITEBACK | FILE_IS_SHARED | (__u32)(note ? note->value : file);
}
