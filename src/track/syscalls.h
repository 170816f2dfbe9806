/* The system calls that move bytes or change descriptors, by name and by number. */
#pragma once

#include "base/macros.h"

/* Calls that mean the same, with the same arguments, share a value. */
enum call {
	CALL_OTHER,
	CALL_BY_NUMBER, /* The event holds a number, which the tracker looks up. */
	CALL_PENDING,	/* An exit that does not name its call. */
	CALL_READ,
	CALL_WRITE,
	CALL_RECV,
	CALL_RECVMSG,
	CALL_SEND,
	CALL_SENDFILE,
	CALL_SPLICE,
	CALL_OPEN,
	CALL_CREAT,
	CALL_OPENAT,
	CALL_OPENAT2,
	CALL_CLOSE,
	CALL_CLOSE_RANGE,
	CALL_DUP,
	CALL_DUP2,
	CALL_DUP3,
	CALL_FCNTL,
	CALL_IOCTL,
	CALL_PIPE,
	CALL_PIPE2,
	CALL_SOCKET,
	CALL_SOCKETPAIR,
	CALL_CONNECT,
	CALL_ACCEPT,
	CALL_ACCEPT4,
	CALL_SPECIAL, /* Gives a descriptor that is neither a file nor a socket. */
	CALL_CHDIR,
	CALL_FCHDIR,
	CALL_CLONE,
	CALL_FORK,
	CALL_UNSHARE,
	CALL_EXECVE,
	CALL_COUNT,
};

enum { CALL_NUMBER_LIMIT = 512 };

enum call call_by_name(const char *name);

/* Fills in each number's call on a machine such as "x86_64". False if it is not known. */
bool call_numbers(const char *machine, uint8_t calls[CALL_NUMBER_LIMIT]);
