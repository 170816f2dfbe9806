/* For workloads: calls that must succeed, and an io_uring that takes one request at a time. */
#pragma once

#include <err.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/macros.h"

#define MUST(call) must((long)(call), #call)

static inline long must(long result, const char *call)
{
	if (result < 0)
		err(EXIT_FAILURE, "%s gave %ld", call, result);
	return result;
}

struct ring {
	int fd;
	struct io_uring_params layout;
	char *queues;
	struct io_uring_sqe *entry;
};

static inline struct ring open_ring(unsigned flags)
{
	struct ring ring = {.layout.flags = flags};
	int access = PROT_READ | PROT_WRITE;

	ring.fd = MUST(syscall(SYS_io_uring_setup, 1, &ring.layout));
	ring.queues = mmap(NULL, 4096, access, MAP_SHARED, ring.fd, IORING_OFF_SQ_RING);
	ring.entry = mmap(NULL, 4096, access, MAP_SHARED, ring.fd, IORING_OFF_SQES);
	if (ring.queues == MAP_FAILED || ring.entry == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map a ring");
	return ring;
}

static inline long perform(struct ring *ring, struct io_uring_sqe request)
{
	unsigned *head = (unsigned *)(ring->queues + ring->layout.cq_off.head);
	const struct io_uring_cqe *done = (void *)(ring->queues + ring->layout.cq_off.cqes);
	bool silent = request.flags & IOSQE_CQE_SKIP_SUCCESS;

	*ring->entry = request;
	__atomic_add_fetch((unsigned *)(ring->queues + ring->layout.sq_off.tail), 1,
			   __ATOMIC_SEQ_CST);
	MUST(syscall(SYS_io_uring_enter, ring->fd, 1, !silent,
		     IORING_ENTER_GETEVENTS | IORING_ENTER_SQ_WAKEUP, NULL, 0));
	if (silent)
		return 0;
	long result = done[*head % ring->layout.cq_entries].res;
	__atomic_add_fetch(head, 1, __ATOMIC_SEQ_CST);
	return result;
}

#define PERFORM(operation, ...) \
	perform(&ring, (struct io_uring_sqe){.opcode = IORING_OP_##operation, __VA_ARGS__})
