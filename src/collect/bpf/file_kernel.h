/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel's descriptors, files, mounts and io_uring requests. */
#pragma once

#include "collect/bpf/peek.bpf.h"

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFBLK 0060000
#define S_IFREG 0100000
#define S_IFCHR 0020000
#define MNT_INTERNAL 0x4000

/* From linux/io_uring.h, which may be older than the kernel. */
enum uring_operation {
	URING_READV = 1,
	URING_WRITEV = 2,
	URING_READ_FIXED = 4,
	URING_WRITE_FIXED = 5,
	URING_SENDMSG = 9,
	URING_RECVMSG = 10,
	URING_READ = 22,
	URING_WRITE = 23,
	URING_SEND = 26,
	URING_RECV = 27,
	URING_SPLICE = 30,
	URING_RENAMEAT = 35,
	URING_UNLINKAT = 36,
	URING_SEND_ZC = 47,
	URING_SENDMSG_ZC = 48,
	URING_READV_FIXED = 60,
	URING_WRITEV_FIXED = 61,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct inode {
	__u16 i_mode;
	unsigned long i_ino;
};

struct qstr {
	__u64 hash_len;
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
};

struct vfsmount {
	struct dentry *mnt_root;
	int mnt_flags;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
	struct mnt_namespace *mnt_ns;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
};

struct fdtable {
	unsigned max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct io_cqe {
	__s32 res;
};

struct io_uring_task {
	struct task_struct *task;
};

struct io_rsrc_node {
	unsigned long file_ptr;
};

struct io_rsrc_data {
	unsigned nr;
	struct io_rsrc_node **nodes;
};

struct io_file_table {
	struct io_fixed_file *files; /* Until Linux 6.12. */
	struct io_rsrc_data data;
};

struct io_ring_ctx {
	struct io_file_table file_table;
	unsigned nr_user_files; /* Until Linux 6.12. */
};

struct io_kiocb {
	struct file *file;
	__u8 opcode;
	__u64 flags;
	struct io_cqe cqe;
	struct task_struct *task; /* Until Linux 6.12. */
	struct io_uring_task *tctx;
};

/* Lies over the start of a request. */
struct io_splice {
	int splice_fd_in;
	unsigned flags;
};

#pragma clang attribute pop

/* The address of a descriptor's file, or 0. */
static __always_inline __u64 descriptor_file(struct task_struct *task, __u32 fd)
{
	struct fdtable *table = task->files->fdt;

	return fd < table->max_fds ? peek(distance(0, table->fd) + (__u64)fd * sizeof(__u64)) : 0;
}
