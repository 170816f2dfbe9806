/*
 * An i386 program that needs no 32-bit libraries. Each call moves its own power of two from
 * standard input or to standard output, which must both be files.
 */
#include <asm/unistd_32.h>

void start(void);

static char data[1024];

static void call(long number, long a, long b, long c, long d, long e)
{
	/* The sixth argument is always 0. */
	__asm__ volatile("push %%ebp; xor %%ebp, %%ebp; int $0x80; pop %%ebp"
			 : "+a"(number)
			 : "b"(a), "c"(b), "d"(c), "S"(d), "D"(e)
			 : "memory", "cc");
}

static void move(long reading, long writing, long what, long size)
{
	call(reading, 0, what, size, 0, 0);
	call(writing, 1, what, size, 0, 0);
}

void start(void)
{
	static const struct {
		char *start;
		long size;
	} parts[] = {{data, 4}, {data, 8}, {data, 16}};

	move(__NR_read, __NR_write, (long)data, 1);
	move(__NR_pread64, __NR_pwrite64, (long)data, 2);
	move(__NR_readv, __NR_writev, (long)&parts[0], 1);
	move(__NR_preadv, __NR_pwritev, (long)&parts[1], 1);
	move(__NR_preadv2, __NR_pwritev2, (long)&parts[2], 1);
	call(__NR_sendfile, 1, 0, 0, 32, 0);
	call(__NR_sendfile64, 1, 0, 0, 64, 0);
	call(__NR_copy_file_range, 0, 0, 1, 0, 128);
	/* This has the number of writev on x86-64. */
	call(__NR_getpid, 1, 0, 0, 0, 0);
	call(__NR_exit, 0, 0, 0, 0, 0);
}
