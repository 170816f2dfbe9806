#include "track/event.h"

#include <string.h>

struct event event_blank(enum event_type type, int64_t time_ns, unsigned cpu)
{
	struct event event;

	memset(&event, 0, sizeof(event));
	event.time_ns = time_ns;
	event.type = type;
	event.cpu = cpu;
	event.tid = event.pid = EVENT_UNKNOWN;
	switch (type) {
	case EVENT_LOST:
		event.lost.count = EVENT_UNKNOWN;
		event.lost.types = UINT32_MAX;
		break;
	case EVENT_SWITCH:
		event.change.prev_tid = event.change.next_tid = EVENT_UNKNOWN;
		break;
	case EVENT_WAKING ... EVENT_MIGRATE:
		event.wake.tid = event.wake.cpu = EVENT_UNKNOWN;
		break;
	case EVENT_FORK:
		event.fork.parent_tid = event.fork.parent_pid = EVENT_UNKNOWN;
		event.fork.child_tid = event.fork.child_pid = EVENT_UNKNOWN;
		event.fork.clone_flags = EVENT_UNKNOWN;
		break;
	case EVENT_EXEC ... EVENT_THREAD:
		event.task.tid = event.task.pid = EVENT_UNKNOWN;
		event.task.table = EVENT_UNKNOWN;
		break;
	case EVENT_DESCRIPTOR:
		event.descriptor.pid = event.descriptor.fd = event.descriptor.flags = EVENT_UNKNOWN;
		event.descriptor.table = EVENT_UNKNOWN;
		break;
	case EVENT_CALL_ENTRY ... EVENT_CALL_EXIT:
		for (size_t i = 0; i < COUNT_OF(event.syscall.args); i++)
			event.syscall.args[i] = EVENT_UNKNOWN;
		event.syscall.number = EVENT_UNKNOWN;
		event.syscall.result = EVENT_UNKNOWN;
		break;
	default:
		break;
	}
	return event;
}
