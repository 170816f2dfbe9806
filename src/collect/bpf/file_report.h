/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the file programs and their reader exchange. */
#pragma once

#include "collect/owner.h"

enum {
	FILE_PATH_LIMIT = 4096,
	FILE_NAME_LIMIT = 1024,
	FILE_CALL_NUMBERS = 512,
};

/* What a system call does with its arguments. */
enum call_shape {
	SHAPE_NONE,
	SHAPE_READ,
	SHAPE_WRITE,
	SHAPE_SENDFILE, /* To the first, from the second. */
	SHAPE_SPLICE,	/* From the first, to the third. */
	SHAPE_REAP,	/* Gives finished AIO requests in the fourth. */
	SHAPE_MOVE,	/* May change the path of some file. */
	SHAPE_UNLINK,	/* A move, if the third says that it removes a folder. */
			/* This and all that follow are for sockets alone. */
	SHAPE_SOCKET,
	SHAPE_SOCKETCALL = SHAPE_SOCKET,
	SHAPE_SEND,
	SHAPE_SENDTO,
	SHAPE_SENDMSG,
	SHAPE_SENDMMSG,
	SHAPE_RECV,
	SHAPE_RECVFROM,
	SHAPE_RECVMSG,
	SHAPE_RECVMMSG,
};

/* Each CPU has a lane of slots for each hook, so that a slot has one writer and needs no lock. */
enum file_hook {
	HOOK_CALLS,
	HOOK_URING,
	FILE_HOOKS,
};

/* Indexed by direction: 0 for reads and 1 for writes. */
struct file_counts {
	__u64 bytes[2];
	__u64 calls[2];
};

/* Counts for one process and file at a time. A lane's first slot counts what found no room. */
struct file_slot {
	__u64 fingerprint;
	__u64 claims;
	struct file_counts counts; /* They only grow, from one tenant to the next too. */
};

enum path_form {
	PATH_CUT, /* Longer than the limit. */
	PATH_WHOLE,
	PATH_UNMOUNTED,
	PATH_UNKNOWN,
};

/* Says that a slot has a new tenant. Only the used part of `names` is sent. */
struct file_claim {
	struct owner owner;
	struct file_counts before;
	__u64 claims;
	__u32 slot;
	__u32 form;
	__u32 size;
	__u32 size_in_mount; /* The part of `size` that lies below the mount point. */
	/* From the file up to the root, each followed by a NUL. */
	char names[FILE_PATH_LIMIT + FILE_NAME_LIMIT];
};

/* Constant once the programs are loaded, so the verifier removes what is not in use. */
struct file_settings {
	__u32 lane_bits;
	__u32 wake_bytes; /* A power of two. The reader is woken at each multiple of it. */
	__u8 shapes[FILE_CALL_NUMBERS][2]; /* For 64-bit programs, and for 32-bit ones. */
};

/* The programs' only global variable. A change of either of the first two voids every claim. */
struct file_control {
	__u64 tick; /* Set by the reader. The hooks count nothing while it is 0. */
	__u64 moves;
	__u64 lost;
};
