/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finds the transfers with files, as system calls return and as io_uring requests complete. */
#include <linux/aio_abi.h>

#include "collect/bpf/file_slots.bpf.h"
#include "collect/bpf/syscall.bpf.h"

#define AT_REMOVEDIR 0x200
#define IOSQE_CQE_SKIP_SUCCESS (1U << 6)
#define SPLICE_F_FD_IN_FIXED (1U << 31)
#define FIXED_FILE_FLAGS 7ULL

char licence[] SEC("license") = "Dual MIT/GPL";

/* May hold another probe's program, since a second one on the tracepoint would tax every call. */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} socket_program SEC(".maps");

static __always_inline void count_move(void)
{
	__sync_fetch_and_add(&control.moves, 1);
}

static __always_inline bool count_descriptor(__u32 fd, __u64 bytes, __u32 how)
{
	return count_transfer(descriptor_file(bpf_get_current_task_btf(), fd), bytes, how);
}

/* Linux AIO has no tracepoint, but a finished request points to what the program asked for. */
static long count_reaped(__u32 index, const __u64 *events)
{
	struct io_event event;
	struct iocb request;

	if (bpf_probe_read_user(&event, sizeof(event), (struct io_event *)*events + index) < 0 ||
	    bpf_probe_read_user(&request, sizeof(request), (void *)event.obj) < 0 ||
	    request.aio_data != event.data) {
		count_loss();
		return 0;
	}
	__u32 command = request.aio_lio_opcode;
	bool writes = command == IOCB_CMD_PWRITE || command == IOCB_CMD_PWRITEV;
	if (event.res >= 0 && (writes || command == IOCB_CMD_PREAD || command == IOCB_CMD_PREADV))
		count_descriptor(request.aio_fildes, event.res, writes ? AS_WRITE : AS_READ);
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(on_return, void *registers, long result)
{
	__u64 number = syscall_number(registers);
	barrier_var(number); /* So that the verifier sees the bound. */
	if (result < 0 || number >= FILE_CALL_NUMBERS)
		return 0;
	const volatile __u8 *shapes = settings.shapes[number];
	if (!(shapes[0] | shapes[1]) || !control.tick)
		return 0;

	bool narrow = syscall_is_32_bit(registers, bpf_get_current_task_btf());
	__u32 shape = narrow ? shapes[1] : shapes[0];
	__u32 fd = syscall_argument(registers, narrow, 0);
	bool socket = false;
	if (shape == SHAPE_READ || shape == SHAPE_WRITE) {
		socket = count_descriptor(fd, result, shape == SHAPE_READ ? AS_READ : AS_WRITE);
	} else if (shape == SHAPE_SENDFILE) {
		socket = count_descriptor(syscall_argument(registers, narrow, 1), result, AS_READ);
		socket |= count_descriptor(fd, result, AS_WRITE);
	} else if (shape == SHAPE_SPLICE) {
		socket = count_descriptor(fd, result, AS_READ);
		socket |=
			count_descriptor(syscall_argument(registers, narrow, 2), result, AS_WRITE);
	} else if (shape == SHAPE_REAP) {
		__u64 events = syscall_argument(registers, narrow, 3);
		bpf_loop(result, count_reaped, &events, 0);
	} else if (shape == SHAPE_MOVE || (shape == SHAPE_UNLINK &&
					   syscall_argument(registers, narrow, 2) & AT_REMOVEDIR)) {
		count_move();
	}
	if (socket || shape >= SHAPE_SOCKET)
		bpf_tail_call(ctx, &socket_program, 0);
	return 0;
}

static __always_inline enum call_shape shape_of(__u64 request)
{
	switch ((__u8)PEEK(request, io_kiocb, opcode)) {
	case URING_READ:
	case URING_READV:
	case URING_READ_FIXED:
	case URING_READV_FIXED:
		return SHAPE_READ;
	case URING_WRITE:
	case URING_WRITEV:
	case URING_WRITE_FIXED:
	case URING_WRITEV_FIXED:
		return SHAPE_WRITE;
	case URING_SPLICE:
		return SHAPE_SPLICE;
	case URING_RENAMEAT:
	case URING_UNLINKAT:
		return SHAPE_MOVE;
	default:
		return SHAPE_NONE;
	}
}

/* Workers and the polling thread are the submitter's threads. A kernel thread may clean up. */
static __always_inline bool is_submitter(__u64 request)
{
	__u64 task = bpf_core_field_exists(struct io_kiocb, tctx)
			     ? PEEK(PEEK(request, io_kiocb, tctx), io_uring_task, task)
			     : PEEK(request, io_kiocb, task);

	return (__u32)PEEK(task, task_struct, tgid) == bpf_get_current_pid_tgid() >> 32;
}

static __always_inline __u64 registered_file(__u64 ring, __u64 index)
{
	__u64 entry;

	if (bpf_core_field_exists(struct io_file_table, data)) {
		if (index >= (__u32)PEEK(ring, io_ring_ctx, file_table.data.nr))
			return 0;
		entry = peek(PEEK(ring, io_ring_ctx, file_table.data.nodes) +
			     index * sizeof(__u64));
		entry = PEEK(entry, io_rsrc_node, file_ptr);
	} else {
		if (index >= (__u32)PEEK(ring, io_ring_ctx, nr_user_files))
			return 0;
		entry = peek(PEEK(ring, io_ring_ctx, file_table.files) + index * sizeof(__u64));
	}
	return entry & ~FIXED_FILE_FLAGS;
}

static __always_inline __u64 splice_source(__u64 ring, __u64 request, __u32 how)
{
	__u32 fd = PEEK(request, io_splice, splice_fd_in);

	if (PEEK(request, io_splice, flags) & SPLICE_F_FD_IN_FIXED)
		return registered_file(ring, fd);
	return how & FOR_NOBODY ? 0 : descriptor_file(bpf_get_current_task_btf(), fd);
}

SEC("raw_tp/io_uring_complete")
int BPF_PROG(on_complete, __u64 ring, __u64 request)
{
	if (!request || !control.tick)
		return 0;
	enum call_shape shape = shape_of(request);
	__s32 result = PEEK(request, io_kiocb, cqe.res);
	if (shape == SHAPE_NONE || result < 0)
		return 0;
	if (shape == SHAPE_MOVE) {
		count_move();
		return 0;
	}

	__u32 how = is_submitter(request) ? IN_URING : IN_URING | FOR_NOBODY;
	if (shape == SHAPE_SPLICE)
		count_transfer(splice_source(ring, request, how), result, how);
	count_transfer(PEEK(request, io_kiocb, file), result,
		       shape == SHAPE_READ ? how : how | AS_WRITE);
	return 0;
}

/* A request that asks for no completion passes no tracepoint with its result. */
static __always_inline int count_silent(__u64 request)
{
	if (!(PEEK(request, io_kiocb, flags) & IOSQE_CQE_SKIP_SUCCESS) || !control.tick)
		return 0;
	enum call_shape shape = shape_of(request);
	if (shape != SHAPE_NONE && shape != SHAPE_MOVE)
		count_loss();
	return 0;
}

SEC("raw_tp/io_uring_submit_req")
int BPF_PROG(on_submit, __u64 request)
{
	return count_silent(request);
}

/* Its name before Linux 6.4. */
SEC("raw_tp/io_uring_submit_sqe")
int BPF_PROG(on_old_submit, __u64 request)
{
	return count_silent(request);
}

/* Nor does one whose completion finds the queue full, whatever it was. */
SEC("raw_tp/io_uring_cqe_overflow")
int BPF_PROG(on_overflow, __u64 ring, __u64 user_data, __s32 result)
{
	if (result > 0 && control.tick)
		count_loss();
	return 0;
}
