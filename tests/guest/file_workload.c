/*
 * Usage: file_workload SCENE [COUNT]. Moves bytes to and from files in the current folder, and
 * prints ["PATH", IS_WRITE, BYTES] for each transfer with a file, as the kernel reported it.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/macros.h"
#include "uring.h"

enum {
	THREADS = 4,
	SOURCE_BYTES = 1000,
};

static char data[1 << 20];
static const struct iovec parts[] = {{data, 30}, {data + 30, 40}};
static long count;

static long was_read(const char *path, long result)
{
	printf("[\"%s\", false, %ld]\n", path, must(result, path));
	return result;
}

static long wrote(const char *path, long result)
{
	printf("[\"%s\", true, %ld]\n", path, must(result, path));
	return result;
}

/* A new file with something to read in it. */
static int make(const char *path)
{
	int fd = MUST(open(path, O_RDWR | O_CREAT | O_TRUNC, 0600));

	MUST(ftruncate(fd, SOURCE_BYTES));
	return fd;
}

static void calls(void)
{
	int fd = make("plain");
	wrote("plain", write(fd, data, 11));
	was_read("plain", read(fd, data, 12));
	was_read("plain", read(fd, data, sizeof(data)));
	was_read("plain", read(fd, data, sizeof(data)));
	wrote("plain", write(MUST(dup2(fd, 700)), data, 13));
	if (read(MUST(open("plain", O_WRONLY)), data, 1) >= 0)
		errx(EXIT_FAILURE, "a read that should fail did not");

	fd = make("positional");
	wrote("positional", pwrite(fd, data, 21, 5));
	was_read("positional", pread(fd, data, 22, 5));
	fd = make("vectored");
	wrote("vectored", writev(fd, parts, 2));
	was_read("vectored", readv(fd, parts, 1));
	wrote("vectored", syscall(SYS_pwritev, fd, parts, 1, 0, 0));
	was_read("vectored", syscall(SYS_preadv, fd, parts, 2, 0, 0));
	wrote("vectored", pwritev2(fd, parts + 1, 1, 0, RWF_APPEND));
	was_read("vectored", preadv2(fd, parts + 1, 1, 0, RWF_HIPRI));

	wrote("sent-to", was_read("sent", sendfile(make("sent-to"), make("sent"), NULL, 31)));
	wrote("copy",
	      was_read("copied", copy_file_range(make("copied"), NULL, make("copy"), NULL, 32, 0)));
	int pipes[2];
	int sockets[2];
	MUST(pipe(pipes));
	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	was_read("spliced", splice(make("spliced"), NULL, pipes[1], NULL, 33, 0));
	wrote("spliced-to", splice(pipes[0], NULL, make("spliced-to"), NULL, 20, 0));
	was_read("served", sendfile(sockets[0], make("served"), NULL, 34));
	was_read("/dev/zero", read(MUST(open("/dev/zero", O_RDONLY)), data, 35));

	MUST(mkfifo("fifo", 0600));
	int not_files[] = {MUST(open("fifo", O_RDWR)), MUST(eventfd(0, 0)),
			   MUST(memfd_create("memory", 0))};
	for (size_t i = 0; i < COUNT_OF(not_files); i++) {
		MUST(write(not_files[i], &(uint64_t){1}, sizeof(uint64_t)));
		MUST(read(not_files[i], data, sizeof(uint64_t)));
	}
	MUST(write(sockets[0], data, 5) | read(sockets[1], data, 5));
	MUST(write(pipes[1], data, 5) | read(pipes[0], data, 5));
}

static void aio(void)
{
	aio_context_t context = 0;
	struct iocb requests[] = {
		{.aio_lio_opcode = IOCB_CMD_PWRITE, .aio_buf = (uintptr_t)data, .aio_nbytes = 41},
		{.aio_lio_opcode = IOCB_CMD_PREAD, .aio_buf = (uintptr_t)data, .aio_nbytes = 5000},
		{.aio_lio_opcode = IOCB_CMD_PWRITEV, .aio_buf = (uintptr_t)parts, .aio_nbytes = 2},
		{.aio_lio_opcode = IOCB_CMD_PREADV, .aio_buf = (uintptr_t)parts, .aio_nbytes = 1},
	};
	struct io_event events[COUNT_OF(requests)];
	int fd = make("aio");

	MUST(syscall(SYS_io_setup, COUNT_OF(requests), &context));
	for (size_t i = 0; i < COUNT_OF(requests); i++) {
		requests[i].aio_fildes = fd;
		requests[i].aio_data = i % 2 == 0;
		MUST(syscall(SYS_io_submit, context, 1, &(struct iocb *){&requests[i]}));
	}
	MUST(syscall(SYS_io_getevents, context, COUNT_OF(events), COUNT_OF(events), events, NULL));
	for (size_t i = 0; i < COUNT_OF(events); i++)
		(events[i].data ? wrote : was_read)("aio", events[i].res);
}

static void use_ring(const char *path, unsigned setup, unsigned flags)
{
	struct ring ring = open_ring(setup);
	int files[] = {make("registered"), make(path)};
	int fd = files[1];
	int pipes[2];
	uintptr_t buffer = (uintptr_t)data;

	MUST(pipe(pipes));
	MUST(syscall(SYS_io_uring_register, ring.fd, IORING_REGISTER_BUFFERS, parts, 1));
	MUST(syscall(SYS_io_uring_register, ring.fd, IORING_REGISTER_FILES, files, 2));
	wrote(path, PERFORM(WRITE, .flags = flags, .fd = fd, .addr = buffer, .len = 51));
	was_read(path, PERFORM(READ, .flags = flags, .fd = fd, .addr = buffer, .len = 5000));
	wrote(path, PERFORM(WRITEV, .flags = flags, .fd = fd, .addr = (uintptr_t)parts, .len = 2));
	was_read(path,
		 PERFORM(READV, .flags = flags, .fd = fd, .addr = (uintptr_t)parts, .len = 1));
	wrote(path, PERFORM(WRITE_FIXED, .flags = flags, .fd = fd, .addr = buffer, .len = 23));
	was_read(path, PERFORM(READ_FIXED, .flags = flags, .fd = fd, .addr = buffer, .len = 24));
	wrote("registered",
	      PERFORM(WRITE, .flags = flags | IOSQE_FIXED_FILE, .addr = buffer, .len = 52));
	was_read(path, PERFORM(SPLICE, .fd = pipes[1], .off = -1, .splice_fd_in = fd, .len = 53));
	was_read(path, PERFORM(SPLICE, .fd = pipes[1], .off = -1, .splice_fd_in = 1, .len = 54,
			       .splice_flags = SPLICE_F_FD_IN_FIXED));
	wrote(path,
	      PERFORM(SPLICE, .fd = fd, .splice_fd_in = pipes[0], .splice_off_in = -1, .len = 55));
	MUST(PERFORM(READ, .flags = flags, .fd = pipes[0], .addr = buffer, .len = 5));
	MUST(PERFORM(FSYNC, .fd = fd));
}

static void uring(void)
{
	use_ring("inline", 0, 0);
	use_ring("by-worker", 0, IOSQE_ASYNC);
	use_ring("polled", IORING_SETUP_SQPOLL, 0);
}

static void uring_silently(void)
{
	struct ring ring = open_ring(0);
	int fd = make("silent");

	for (long i = 0; i < count; i++)
		PERFORM(WRITE, .flags = IOSQE_CQE_SKIP_SUCCESS, .fd = fd, .addr = (uintptr_t)data,
			.len = 1);
}

static void moves(void)
{
	MUST(mkdir("first", 0700));
	int fd = make("first/old");
	wrote("first/old", write(fd, data, 1));
	MUST(rename("first/old", "first/new"));
	wrote("first/new", write(fd, data, 2));
	MUST(rename("first", "second"));
	wrote("second/new", write(fd, data, 3));
	MUST(link("second/new", "linked") | symlink("linked", "symbolic"));
	wrote("linked", write(MUST(open("symbolic", O_WRONLY)), data, 4));
	MUST(unlink("second/new") | rmdir("second"));
	wrote("second/new", write(fd, data, 5));

	/* Filesystems give the same inode number again, and the kernel the same addresses. */
	for (int i = 0; i < count; i++) {
		char folder[32];
		char path[40];
		snprintf(folder, sizeof(folder), "brief%d", i);
		snprintf(path, sizeof(path), "%s/file", folder);
		MUST(mkdir(folder, 0700));
		fd = make(path);
		wrote(path, write(fd, data, i + 1));
		MUST(close(fd) | unlink(path) | rmdir(folder));
	}
}

/* Writes a byte into a file below `count` folders with names of 99 bytes. Prints nothing. */
static void deep(void)
{
	char name[100] = "";

	memset(name, 'd', sizeof(name) - 1);
	for (long i = 0; i < count; i++) {
		mkdir(name, 0700);
		MUST(chdir(name));
	}
	MUST(write(make("deep"), data, 1));
}

/* Writes 3 bytes to each of `count` files, and then 1 MiB to one. Prints nothing. */
static void storm(void)
{
	for (long i = 0; i < count; i++) {
		char path[32];
		snprintf(path, sizeof(path), "storm%ld", i);
		int fd = MUST(creat(path, 0600));
		MUST(write(fd, data, 3) | close(fd) | unlink(path));
	}
	MUST(write(make("heavy"), data, sizeof(data)));
}

static void *scribble(void *fd)
{
	for (long i = 0; i < count; i++)
		MUST(pwrite(*(int *)fd, data, 7, 0));
	return NULL;
}

/* Each of four threads writes 7 bytes `count` times. Prints nothing. */
static void threads(void)
{
	pthread_t all[THREADS];
	int fd = make("shared");

	for (int i = 0; i < THREADS; i++)
		MUST(-pthread_create(&all[i], NULL, scribble, &fd));
	for (int i = 0; i < THREADS; i++)
		pthread_join(all[i], NULL);
}

static void can_use_uring(void)
{
	open_ring(0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{"calls", calls},
		{"aio", aio},
		{"uring", uring},
		{"uring-silently", uring_silently},
		{"can-use-uring", can_use_uring},
		{"moves", moves},
		{"deep", deep},
		{"storm", storm},
		{"threads", threads},
	};

	count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	for (size_t i = 0; argc > 1 && i < COUNT_OF(scenes); i++) {
		if (strcmp(argv[1], scenes[i].name) == 0) {
			scenes[i].play();
			return EXIT_SUCCESS;
		}
	}
	errx(EXIT_FAILURE, "usage: file_workload SCENE [COUNT]");
}
