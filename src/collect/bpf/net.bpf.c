/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Payload is counted as a system call returns, the one place that every kernel offers and that has
 * a datagram's address and what splice took. Other hooks add io_uring, which makes no such call.
 */
#include "collect/bpf/file_report.h"
#include "collect/bpf/net_peers.bpf.h"
#include "collect/bpf/syscall.bpf.h"

#define MSG_PEEK 0x2
#define MSG_ERRQUEUE 0x2000
#define TAKES_NO_PAYLOAD (MSG_PEEK | MSG_ERRQUEUE)
#define TCP_ESTABLISHED 1
#define TCP_SYN_RECV 3
#define PF_IO_WORKER 0x10
#define IORING_CQE_F_BUFFER 0x1

char licence[] SEC("license") = "Dual MIT/GPL";

/* Only the shapes of calls are set. */
const volatile struct file_settings settings SEC(".rodata.net");

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct socket {
	struct sock *sk;
};

struct io_sr_msg {
	unsigned msg_flags;
};

#pragma clang attribute pop

struct call {
	__u32 shape;
	__u32 is_32_bit;
	__u64 arguments[5];
};

/* 0 if the file is no socket. */
__noinline __u64 file_socket(__u64 file)
{
	if (!file || (PEEK(PEEK(file, file, f_inode), inode, i_mode) & S_IFMT) != S_IFSOCK)
		return 0;
	return PEEK(PEEK(file, file, private_data), socket, sk);
}

__noinline __u64 descriptor_socket(__u32 fd)
{
	return file_socket(descriptor_file(bpf_get_current_task_btf(), fd));
}

/* i386 may make any socket call through this one, with its number and its arguments in memory. */
static __always_inline void unpack_socketcall(struct call *call)
{
	static const __u8 shapes[] = {
		[9] = SHAPE_SEND,      [10] = SHAPE_RECV,     [11] = SHAPE_SENDTO,
		[12] = SHAPE_RECVFROM, [16] = SHAPE_SENDMSG,  [17] = SHAPE_RECVMSG,
		[19] = SHAPE_RECVMMSG, [20] = SHAPE_SENDMMSG,
	};
	__u64 number = call->arguments[0];
	__u32 words[5];

	call->shape = number < sizeof(shapes) ? shapes[number] : SHAPE_NONE;
	if (call->shape == SHAPE_NONE)
		return;
	if (bpf_probe_read_user(words, sizeof(words), (void *)call->arguments[1]) < 0) {
		tally_count_loss();
		call->shape = SHAPE_NONE;
	}
	for (int i = 0; i < 5; i++)
		call->arguments[i] = words[i];
}

/* False for a call that has nothing to do with descriptors. */
static __always_inline bool read_call(void *registers, struct call *call)
{
	__u64 number = syscall_number(registers);
	barrier_var(number);
	if (number >= FILE_CALL_NUMBERS)
		return false;
	const volatile __u8 *shapes = settings.shapes[number];
	if (!(shapes[0] | shapes[1]))
		return false;

	bool narrow = syscall_is_32_bit(registers, bpf_get_current_task_btf());
	*call = (struct call){
		.shape = narrow ? shapes[1] : shapes[0],
		.is_32_bit = narrow,
		.arguments = {syscall_argument(registers, narrow, 0),
			      syscall_argument(registers, narrow, 1),
			      syscall_argument(registers, narrow, 2),
			      syscall_argument(registers, narrow, 3),
			      syscall_argument(registers, narrow, 4)},
	};
	if (call->shape == SHAPE_SOCKETCALL)
		unpack_socketcall(call);
	return call->shape != SHAPE_NONE;
}

/* Headers in a process's memory. An mmsghdr is a msghdr of seven words, and the length in an
 * eighth. */
struct messages {
	__u64 socket;
	__u64 first;
	__u32 word_size;
	__u32 sent;
};

/* The header's msg_name, or 0 if it has none. */
static __always_inline __u64 message_name(__u64 header, __u32 word_size)
{
	__u32 words[3];

	bpf_probe_read_user(words, sizeof(words), (void *)header);
	if (word_size == sizeof(__u32))
		return words[1] ? words[0] : 0;
	return words[2] ? (__u64)words[1] << 32 | words[0] : 0;
}

static long count_message(__u32 index, const struct messages *all)
{
	__u64 header = all->first + (__u64)index * 8 * all->word_size;
	__u32 bytes;

	if (bpf_probe_read_user(&bytes, sizeof(bytes), (void *)(header + 7ULL * all->word_size)) <
	    0)
		tally_count_loss();
	count_payload(all->socket, message_name(header, all->word_size), bytes, all->sent);
	return 0;
}

static __always_inline bool shape_sends(__u32 shape)
{
	return shape == SHAPE_WRITE || shape == SHAPE_SENDFILE || shape == SHAPE_SEND ||
	       shape == SHAPE_SENDTO || shape == SHAPE_SENDMSG || shape == SHAPE_SENDMMSG;
}

__noinline int count_call(const struct call *call, __u64 result)
{
	if (!call)
		return 0;

	__u32 shape = call->shape;
	const __u64 *arguments = call->arguments;
	if (shape == SHAPE_SPLICE)
		count_payload(descriptor_socket(arguments[2]), 0, result, true);
	else if (shape != SHAPE_READ && shape != SHAPE_WRITE && shape != SHAPE_SENDFILE &&
		 shape < SHAPE_SOCKET)
		return 0;

	struct messages messages = {
		.socket = descriptor_socket(arguments[0]),
		.first = arguments[1],
		.word_size = call->is_32_bit ? sizeof(__u32) : sizeof(__u64),
		.sent = shape_sends(shape),
	};
	if (shape == SHAPE_SENDFILE && !messages.socket)
		return count_payload(descriptor_socket(arguments[1]), 0, result, false);
	if (!messages.socket)
		return 0;
	if (shape >= SHAPE_SOCKET && !messages.sent &&
	    (shape == SHAPE_RECVMSG ? arguments[2] : arguments[3]) & TAKES_NO_PAYLOAD)
		return 0;

	if (shape == SHAPE_SENDMMSG || shape == SHAPE_RECVMMSG)
		return bpf_loop(result, count_message, &messages, 0);
	__u64 name = 0;
	if (shape == SHAPE_SENDTO || shape == SHAPE_RECVFROM)
		name = arguments[4];
	else if (shape == SHAPE_SENDMSG || shape == SHAPE_RECVMSG)
		name = message_name(messages.first, messages.word_size);
	return count_payload(messages.socket, name, result, messages.sent);
}

SEC("tp_btf/sys_exit")
int BPF_PROG(on_return, void *registers, long result)
{
	struct call call;

	if (result > 0 && read_call(registers, &call))
		count_call(&call, result);
	return 0;
}

SEC("raw_tp/inet_sock_set_state")
int BPF_PROG(on_state, __u64 socket, int before, int after)
{
	if (before == TCP_SYN_RECV && after == TCP_ESTABLISHED)
		note_accepted(socket);
	return 0;
}

/* A ring's work is done by its own threads, or by the submitter on its way out of any call. */
static __always_inline int count_if_by_ring(__u64 socket, int bytes, bool sent)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool worker = task->flags & PF_IO_WORKER;
	struct call call;

	if (bytes <= 0 || !bpf_core_field_exists(task->io_uring) || !(worker || task->io_uring) ||
	    BPF_CORE_READ_BITFIELD_PROBED((struct sock *)socket, sk_kern_sock))
		return 0;
	if (!worker && read_call((void *)bpf_task_pt_regs(task), &call) &&
	    (call.shape == SHAPE_SPLICE ||
	     (descriptor_socket(call.arguments[0]) == socket && shape_sends(call.shape) == sent)))
		return 0;
	count_payload(socket, 0, bytes, sent);
	return 0;
}

/* These two came with Linux 6.3. */
SEC("raw_tp/sock_send_length")
int BPF_PROG(on_send, __u64 socket, int bytes)
{
	return count_if_by_ring(socket, bytes, true);
}

SEC("raw_tp/sock_recv_length")
int BPF_PROG(on_receive, __u64 socket, int bytes, int flags)
{
	return flags & TAKES_NO_PAYLOAD ? 0 : count_if_by_ring(socket, bytes, false);
}

/* Takes their place in earlier kernels, where the parts of a multishot receive name no socket. */
SEC("raw_tp/io_uring_complete")
int BPF_PROG(on_complete, __u64 ring, __u64 request, __u64 user_data, int bytes, unsigned flags)
{
	if (bytes <= 0)
		return 0;
	if (!request) {
		if (flags & IORING_CQE_F_BUFFER)
			tally_count_loss();
		return 0;
	}

	__u64 operation = 1ULL << ((__u8)PEEK(request, io_kiocb, opcode) & 63);
	const __u64 receives = 1ULL << URING_RECV | 1ULL << URING_RECVMSG;
	const __u64 reads = 1ULL << URING_READ | 1ULL << URING_READV | 1ULL << URING_READ_FIXED;
	const __u64 sends = 1ULL << URING_WRITE | 1ULL << URING_WRITEV | 1ULL << URING_WRITE_FIXED |
			    1ULL << URING_SEND | 1ULL << URING_SENDMSG | 1ULL << URING_SEND_ZC |
			    1ULL << URING_SENDMSG_ZC | 1ULL << URING_SPLICE;
	if (operation & (reads | sends) ||
	    (operation & receives && !(PEEK(request, io_sr_msg, msg_flags) & TAKES_NO_PAYLOAD)))
		count_payload(file_socket(PEEK(request, io_kiocb, file)), 0, bytes,
			      !!(operation & sends));
	return 0;
}
