#include "track/syscalls.h"

#include <fnmatch.h>
#include <string.h>

enum architecture {
	X86_64,
	I386,
	ARM,
	GENERIC,
	POWER,
	S390,
	ARCHITECTURE_COUNT,
};

static const struct {
	const char *pattern;
	enum architecture architecture;
} machines[] = {
	{"x86_64", X86_64},	 {"i?86", I386},  {"aarch64*", GENERIC},
	{"arm64", GENERIC},	 {"arm*", ARM},	  {"riscv*", GENERIC},
	{"loongarch*", GENERIC}, {"ppc*", POWER}, {"s390x", S390},
};

static const struct {
	const char *name;
	enum call call;
	int16_t numbers[ARCHITECTURE_COUNT]; /* -1 where there is no such call. */
} syscalls[] = {
	{"read", CALL_READ, {0, 3, 3, 63, 3, 3}},
	{"pread64", CALL_READ, {17, 180, 180, 67, 179, 180}},
	{"readv", CALL_READ, {19, 145, 145, 65, 145, 145}},
	{"preadv", CALL_READ, {295, 333, 361, 69, 320, 328}},
	{"preadv2", CALL_READ, {327, 378, 392, 286, 380, 376}},
	{"write", CALL_WRITE, {1, 4, 4, 64, 4, 4}},
	{"pwrite64", CALL_WRITE, {18, 181, 181, 68, 180, 181}},
	{"writev", CALL_WRITE, {20, 146, 146, 66, 146, 146}},
	{"pwritev", CALL_WRITE, {296, 334, 362, 70, 321, 329}},
	{"pwritev2", CALL_WRITE, {328, 379, 393, 287, 381, 377}},
	{"recv", CALL_RECV, {-1, -1, 291, -1, 336, -1}},
	{"recvfrom", CALL_RECV, {45, 371, 292, 207, 337, 371}},
	{"recvmsg", CALL_RECVMSG, {47, 372, 297, 212, 342, 372}},
	{"send", CALL_SEND, {-1, -1, 289, -1, 334, -1}},
	{"sendto", CALL_SEND, {44, 369, 290, 206, 335, 369}},
	{"sendmsg", CALL_SEND, {46, 370, 296, 211, 341, 370}},
	{"sendfile", CALL_SENDFILE, {40, 187, 187, 71, 186, 187}},
	{"sendfile64", CALL_SENDFILE, {-1, 239, 239, -1, -1, -1}},
	{"splice", CALL_SPLICE, {275, 313, 340, 76, 283, 306}},
	{"copy_file_range", CALL_SPLICE, {326, 377, 391, 285, 379, 375}},
	{"open", CALL_OPEN, {2, 5, 5, -1, 5, 5}},
	{"creat", CALL_CREAT, {85, 8, 8, -1, 8, 8}},
	{"openat", CALL_OPENAT, {257, 295, 322, 56, 286, 288}},
	{"openat2", CALL_OPENAT2, {437, 437, 437, 437, 437, 437}},
	{"close", CALL_CLOSE, {3, 6, 6, 57, 6, 6}},
	{"close_range", CALL_CLOSE_RANGE, {436, 436, 436, 436, 436, 436}},
	{"dup", CALL_DUP, {32, 41, 41, 23, 41, 41}},
	{"dup2", CALL_DUP2, {33, 63, 63, -1, 63, 63}},
	{"dup3", CALL_DUP3, {292, 330, 358, 24, 316, 326}},
	{"fcntl", CALL_FCNTL, {72, 55, 55, 25, 55, 55}},
	{"fcntl64", CALL_FCNTL, {-1, 221, 221, -1, -1, -1}},
	{"ioctl", CALL_IOCTL, {16, 54, 54, 29, 54, 54}},
	{"pipe", CALL_PIPE, {22, 42, 42, -1, 42, 42}},
	{"pipe2", CALL_PIPE2, {293, 331, 359, 59, 317, 325}},
	{"socket", CALL_SOCKET, {41, 359, 281, 198, 326, 359}},
	{"socketpair", CALL_SOCKETPAIR, {53, 360, 288, 199, 333, 360}},
	{"connect", CALL_CONNECT, {42, 362, 283, 203, 328, 362}},
	{"accept", CALL_ACCEPT, {43, -1, 285, 202, 330, -1}},
	{"accept4", CALL_ACCEPT4, {288, 364, 366, 242, 344, 364}},
	{"eventfd", CALL_SPECIAL, {284, 323, 351, -1, 307, 318}},
	{"eventfd2", CALL_SPECIAL, {290, 328, 356, 19, 314, 323}},
	{"epoll_create", CALL_SPECIAL, {213, 254, 250, -1, 236, 249}},
	{"epoll_create1", CALL_SPECIAL, {291, 329, 357, 20, 315, 327}},
	{"timerfd_create", CALL_SPECIAL, {283, 322, 350, 85, 306, 319}},
	{"signalfd", CALL_SPECIAL, {282, 321, 349, -1, 305, 316}},
	{"signalfd4", CALL_SPECIAL, {289, 327, 355, 74, 313, 322}},
	{"inotify_init", CALL_SPECIAL, {253, 291, 316, -1, 275, 284}},
	{"inotify_init1", CALL_SPECIAL, {294, 332, 360, 26, 318, 324}},
	{"fanotify_init", CALL_SPECIAL, {300, 338, 367, 262, 323, 332}},
	{"userfaultfd", CALL_SPECIAL, {323, 374, 388, 282, 364, 355}},
	{"pidfd_open", CALL_SPECIAL, {434, 434, 434, 434, 434, 434}},
	{"perf_event_open", CALL_SPECIAL, {298, 336, 364, 241, 319, 331}},
	{"io_uring_setup", CALL_SPECIAL, {425, 425, 425, 425, 425, 425}},
	{"chdir", CALL_CHDIR, {80, 12, 12, 49, 12, 12}},
	{"fchdir", CALL_FCHDIR, {81, 133, 133, 50, 133, 133}},
	{"clone", CALL_CLONE, {56, 120, 120, 220, 120, 120}},
	{"fork", CALL_FORK, {57, 2, 2, -1, 2, 2}},
	{"vfork", CALL_FORK, {58, 190, 190, -1, 189, 190}},
	{"unshare", CALL_UNSHARE, {272, 310, 337, 97, 282, 303}},
	{"execve", CALL_EXECVE, {59, 11, 11, 221, 11, 11}},
	{"execveat", CALL_EXECVE, {322, 358, 387, 281, 362, 354}},
};

enum call call_by_name(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(syscalls); i++)
		if (strcmp(syscalls[i].name, name) == 0)
			return syscalls[i].call;
	return CALL_OTHER;
}

bool call_numbers(const char *machine, uint8_t calls[CALL_NUMBER_LIMIT])
{
	memset(calls, CALL_OTHER, CALL_NUMBER_LIMIT);
	for (size_t m = 0; m < COUNT_OF(machines); m++) {
		if (fnmatch(machines[m].pattern, machine, 0) != 0)
			continue;
		for (size_t i = 0; i < COUNT_OF(syscalls); i++) {
			int number = syscalls[i].numbers[machines[m].architecture];
			if (number >= 0)
				calls[number] = syscalls[i].call;
		}
		return true;
	}
	return false;
}
