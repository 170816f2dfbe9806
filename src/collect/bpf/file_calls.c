#include "collect/bpf/file_calls.h"

#include <string.h>

#include "track/syscalls.h"

_Static_assert((int)FILE_CALL_NUMBERS == CALL_NUMBER_LIMIT, "one shape for each call");

/* Each 64-bit machine, and the one whose programs it also runs. */
static const char *const machines[][2] = {{"x86_64", "i386"}, {"aarch64", "arm"}};

static const uint8_t shapes[CALL_COUNT] = {
	[CALL_READ] = SHAPE_READ,	  [CALL_WRITE] = SHAPE_WRITE,
	[CALL_SENDFILE] = SHAPE_SENDFILE, [CALL_SPLICE] = SHAPE_SPLICE,
	[CALL_RECV] = SHAPE_RECVFROM,	  [CALL_RECVMSG] = SHAPE_RECVMSG,
	[CALL_SEND] = SHAPE_SENDTO,
};

/* What traces have no use for, or do not tell apart. A number is -1 where there is no such call. */
static const struct {
	const char *name;
	enum call_shape shape;
	int16_t numbers[COUNT_OF(machines)][2];
} more_calls[] = {
	{"io_getevents", SHAPE_REAP, {{208, 247}, {4, 245}}},
	{"io_pgetevents", SHAPE_REAP, {{333, 385}, {292, 399}}},
	{"io_pgetevents_time64", SHAPE_REAP, {{-1, 416}, {-1, 416}}},
	{"rename", SHAPE_MOVE, {{82, 38}, {-1, 38}}},
	{"renameat", SHAPE_MOVE, {{264, 302}, {38, 329}}},
	{"renameat2", SHAPE_MOVE, {{316, 353}, {276, 382}}},
	{"rmdir", SHAPE_MOVE, {{84, 40}, {-1, 40}}},
	{"unlinkat", SHAPE_UNLINK, {{263, 301}, {35, 328}}},
	{"mount", SHAPE_MOVE, {{165, 21}, {40, 21}}},
	{"umount", SHAPE_MOVE, {{-1, 22}, {-1, -1}}},
	{"umount2", SHAPE_MOVE, {{166, 52}, {39, 52}}},
	{"move_mount", SHAPE_MOVE, {{429, 429}, {429, 429}}},
	{"pivot_root", SHAPE_MOVE, {{155, 217}, {41, 218}}},
	{"socketcall", SHAPE_SOCKETCALL, {{-1, 102}, {-1, -1}}},
	{"recvmmsg", SHAPE_RECVMMSG, {{299, 337}, {243, 365}}},
	{"recvmmsg_time64", SHAPE_RECVMMSG, {{-1, 417}, {-1, 417}}},
	{"recv", SHAPE_RECV, {{-1, -1}, {-1, 291}}},
	{"send", SHAPE_SEND, {{-1, -1}, {-1, 289}}},
	{"sendmsg", SHAPE_SENDMSG, {{46, 370}, {211, 296}}},
	{"sendmmsg", SHAPE_SENDMMSG, {{307, 345}, {269, 374}}},
};

bool file_calls_describe(const char *machine, struct file_settings *settings)
{
	size_t m = 0;

	while (m < COUNT_OF(machines) && strcmp(machines[m][0], machine) != 0)
		m++;
	if (m == COUNT_OF(machines))
		return false;

	for (size_t width = 0; width < COUNT_OF(machines[m]); width++) {
		uint8_t calls[CALL_NUMBER_LIMIT];
		call_numbers(machines[m][width], calls);
		for (size_t number = 0; number < COUNT_OF(calls); number++)
			settings->shapes[number][width] = shapes[calls[number]];
		for (size_t i = 0; i < COUNT_OF(more_calls); i++)
			if (more_calls[i].numbers[m][width] >= 0)
				settings->shapes[more_calls[i].numbers[m][width]][width] =
					more_calls[i].shape;
	}
	return true;
}
