#include "import/perf/guess.h"

#include <inttypes.h>
#include <stdio.h>

enum {
	RUNNING_TID_AT = 4,
	PREV_NAME_AT = 8,
	PREV_TID_AT = 24,
	PREV_STATE_AT = 32,
	/* The rest follows the state, which is a long. */
	NEXT_NAME_AT = 32,
	NEXT_TID_AT = 48,
	PADDED_SIZE_32 = 60,
	PADDED_SIZE_64 = 68,
	ENOUGH_LINKS = 3,
};

void guess_observe(struct likeness *likeness, struct cursor raw, uint32_t cpu, bool swap)
{
	size_t size = cursor_left(&raw);
	unsigned long_size = size == PADDED_SIZE_64 ? 8 : 4;

	likeness->ruled_out |= (size != PADDED_SIZE_32 && size != PADDED_SIZE_64) ||
			       (likeness->long_size && likeness->long_size != long_size);
	if (likeness->ruled_out)
		return;

	uint32_t prev_tid = load_u32(raw.at + PREV_TID_AT, swap);
	uint32_t next_tid = load_u32(raw.at + NEXT_TID_AT + long_size, swap);
	likeness->ruled_out =
		prev_tid != load_u32(raw.at + RUNNING_TID_AT, swap) || prev_tid == next_tid;
	likeness->links += likeness->long_size && cpu == likeness->last_cpu &&
			   prev_tid == likeness->last_next_tid;
	likeness->long_size = long_size;
	likeness->last_cpu = cpu;
	likeness->last_next_tid = next_tid;
}

int guess_formats(struct session *session)
{
	VECTOR_EACH(attr, &session->attrs) {
		unsigned long_size = attr->likeness.long_size;
		if (attr->likeness.ruled_out || attr->likeness.links < ENOUGH_LINKS ||
		    attr->config > UINT16_MAX)
			continue;

		char text[1024];
		int size = snprintf(text, sizeof(text),
				    "name: sched_switch\nID: %" PRIu64 "\nformat:\n"
				    "\tfield:int common_pid;\toffset:%d;\tsize:4;\tsigned:1;\n\n"
				    "\tfield:char prev_comm[16];\toffset:%d;\tsize:16;\tsigned:0;\n"
				    "\tfield:pid_t prev_pid;\toffset:%d;\tsize:4;\tsigned:1;\n"
				    "\tfield:long prev_state;\toffset:%d;\tsize:%u;\tsigned:1;\n"
				    "\tfield:char next_comm[16];\toffset:%u;\tsize:16;\tsigned:0;\n"
				    "\tfield:pid_t next_pid;\toffset:%u;\tsize:4;\tsigned:1;\n\n"
				    "print fmt:",
				    attr->config, RUNNING_TID_AT, PREV_NAME_AT, PREV_TID_AT,
				    PREV_STATE_AT, long_size, NEXT_NAME_AT + long_size,
				    NEXT_TID_AT + long_size);
		session->has_formats = true;
		session->bound = false;
		session->tracing.formats.swap = session->swap;
		return raw_formats_add(&session->tracing.formats, cursor_over(text, size));
	}
	return 0;
}
