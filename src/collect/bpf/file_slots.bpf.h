/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Counts transfers in a cache of (process, file) pairs, which the reader maps and reads each tick.
 * A pair's first transfer claims a slot and sends the path; the later ones only add.
 */
#pragma once

#include "collect/bpf/file_kernel.h"
#include "collect/bpf/file_report.h"
#include "collect/bpf/owner.bpf.h"

/* How a transfer is to be counted. */
enum {
	AS_READ = 0,
	AS_WRITE = 1 << 0,
	IN_URING = 1 << 1,
	FOR_NOBODY = 1 << 2, /* Else for the current process. */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct file_slot);
} slots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} claims SEC(".maps");

struct draft {
	/* Where the walk to the root stands. */
	__u64 dentry;
	__u64 mount;
	struct file_claim claim;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, FILE_HOOKS);
	__type(key, __u32);
	__type(value, struct draft);
} drafts SEC(".maps");

const volatile struct file_settings settings;
struct file_control control;

static __always_inline void count_loss(void)
{
	__sync_fetch_and_add(&control.lost, 1);
}

static __always_inline __u32 hook_of(__u32 how)
{
	return how & IN_URING ? HOOK_URING : HOOK_CALLS;
}

/* One step towards the root of the mount namespace. Gives 1 at the end. */
static long climb(__u32 step, struct draft **context)
{
	struct draft *draft = *context;
	struct file_claim *claim = &draft->claim;
	__u64 dentry = draft->dentry;
	__u64 mount = draft->mount;
	__u64 size = claim->size;

	if (size >= FILE_PATH_LIMIT)
		return 1;
	if (dentry == PEEK(mount, mount, mnt.mnt_root)) {
		if (size < claim->size_in_mount)
			claim->size_in_mount = size;
		draft->dentry = PEEK(mount, mount, mnt_mountpoint);
		draft->mount = PEEK(mount, mount, mnt_parent);
		if (draft->mount != mount)
			return 0;
		claim->form = PEEK(mount, mount, mnt_ns) ? PATH_WHOLE : PATH_UNMOUNTED;
		return 1;
	}

	draft->dentry = PEEK(dentry, dentry, d_parent);
	long length = bpf_probe_read_kernel_str(claim->names + size, FILE_NAME_LIMIT,
						(void *)PEEK(dentry, dentry, d_name.name));
	/* Opened by a handle, or moved out from under a bind mount. */
	if (draft->dentry == dentry || length <= 0) {
		claim->form = PATH_UNKNOWN;
		return 1;
	}
	claim->size = size + length;
	return 0;
}

/* Tells the reader of a slot's new tenant. False if the ring is full. */
__noinline int send_claim(__u64 file, __u32 index, __u32 how)
{
	__u32 hook = hook_of(how);
	struct draft *draft = bpf_map_lookup_elem(&drafts, &hook);
	struct file_slot *slot = bpf_map_lookup_elem(&slots, &index);
	if (!draft || !slot)
		return false;

	struct file_claim *claim = &draft->claim;
	if (how & FOR_NOBODY)
		claim->owner = (struct owner){0};
	else
		owner_read(bpf_get_current_task_btf(), &claim->owner);
	claim->before = slot->counts;
	claim->claims = slot->claims + 1;
	claim->slot = index;
	claim->form = PATH_CUT;
	claim->size = 0;
	claim->size_in_mount = ~0U;
	draft->dentry = PEEK(file, file, f_path.dentry);
	draft->mount = PEEK(file, file, f_path.mnt) - bpf_core_field_offset(struct mount, mnt);
	struct draft *context = draft;
	bpf_loop(FILE_PATH_LIMIT, climb, &context, 0);

	__u64 size = __builtin_offsetof(struct file_claim, names) + claim->size;
	barrier_var(size);
	if (size > sizeof(*claim))
		return false;
	/* Waking costs an interrupt, so a reader that is behind is not woken for every claim. */
	__u64 fill = bpf_ringbuf_query(&claims, BPF_RB_AVAIL_DATA);
	bool wake = (fill ^ (fill + size + 2 * BPF_RINGBUF_HDR_SZ)) >= settings.wake_bytes;
	if (bpf_ringbuf_output(&claims, claim, size,
			       wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) < 0)
		return false;
	/* With a barrier, so that whoever sees the new tenant's counts sees this too. */
	__sync_lock_test_and_set(&slot->claims, claim->claims);
	return true;
}

/*
 * A fingerprint is a sum of words, each times a random odd number of its own. This part changes
 * whenever owner_read() would, and costs less.
 */
static __always_inline __u64 owner_fingerprint(struct task_struct *task)
{
	struct task_struct *leader = task->group_leader;
	const __u64 *name = (const __u64 *)leader->comm;

	return leader->start_boottime * 0xfc7b41c902bda1d1U +
	       task->real_cred->uid.val * 0x89b64f12d965f287U +
	       distance(leader, task->cgroups) * 0xb01db86d1c3ca503U +
	       name[0] * 0x96d2bd16831db2efU + name[1] * 0x8c6133669f4ce257U;
}

static __always_inline __u32 type_of(__u64 inode)
{
	return PEEK(inode, inode, i_mode) & S_IFMT;
}

/* Anonymous inodes and memfds may look regular, but are on mounts that nobody can see. */
static __always_inline bool is_file(__u32 type, __u64 mount)
{
	return (type == S_IFREG || type == S_IFCHR || type == S_IFBLK) &&
	       !(PEEK(mount, vfsmount, mnt_flags) & MNT_INTERNAL);
}

/* Counts a transfer if it was with a file. Gives whether it was with a socket. */
__noinline int count_transfer(__u64 file, __u64 bytes, __u32 how)
{
	/* Another thread has closed the descriptor meanwhile. */
	if (!file) {
		if (bytes)
			count_loss();
		return false;
	}

	struct window window;
	window_open(&window, file + bpf_core_field_offset(struct file, f_path));
	__u64 mount = WINDOW_PEEK(&window, file, f_path, f_path.mnt);
	__u64 dentry = WINDOW_PEEK(&window, file, f_path, f_path.dentry);
	window_open(&window, dentry + bpf_core_field_offset(struct dentry, d_parent));
	__u64 inode = WINDOW_PEEK(&window, dentry, d_parent, d_inode);
	if (WINDOW_PEEK(&window, dentry, d_parent, d_parent) == dentry) {
		__u32 type = type_of(inode);
		if (!is_file(type, mount))
			return type == S_IFSOCK;
	}

	/*
	 * Addresses and inode numbers are all reused within moments. But with the name's hash, and
	 * while nothing has moved and no folder has gone, they stand for one path.
	 */
	__u64 fingerprint = how & FOR_NOBODY ? 0 : owner_fingerprint(bpf_get_current_task_btf());
	fingerprint +=
		(control.tick + control.moves) * 0xa809ddb8237690cdU + mount * 0xe319b89cf8029d45U +
		dentry * 0x85ccad9cfb900535U + PEEK(inode, inode, i_ino) * 0xfcafaa42c93e594dU +
		WINDOW_PEEK(&window, dentry, d_parent, d_name.hash_len) * 0xa18e81f66b19469dU;

	__u32 spare = (bpf_get_smp_processor_id() * FILE_HOOKS + hook_of(how))
		      << settings.lane_bits;
	__u32 index = spare + (fingerprint >> (64 - settings.lane_bits) ?: 1);
	struct file_slot *slot = bpf_map_lookup_elem(&slots, &index);
	if (slot && slot->fingerprint != fingerprint) {
		if (!is_file(type_of(inode), mount))
			return false;
		if (send_claim(file, index, how))
			slot->fingerprint = fingerprint;
		else
			slot = bpf_map_lookup_elem(&slots, &spare);
	}
	if (slot) {
		slot->counts.bytes[how & AS_WRITE] += bytes;
		slot->counts.calls[how & AS_WRITE]++;
	}
	return false;
}
