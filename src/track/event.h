/*
 * What a kernel trace says, whatever its format. Decoders produce these in order of time, mostly
 * through the rules in tracepoints.h, and the tracker gives them their meaning.
 */
#pragma once

#include "base/clock.h"
#include "base/macros.h"

enum {
	EVENT_MAX_CPUS = 8192,
	EVENT_MAX_TEXT = 4096,
	EVENT_NAME_SIZE = 16,
	EVENT_UNKNOWN = -1, /* In any signed member that the trace does not give. */
};

enum event_type {
	/*
	 * Says only that the CPU has data at this time. A CPU's data begins at its first event, and
	 * the trace ends at its last, so send one where those are events that mean nothing else.
	 */
	EVENT_MARK,
	/*
	 * The CPU's data ends before the trace does, and a later event begins it again. This and a
	 * loss neither begin a CPU's data nor make the trace longer.
	 */
	EVENT_CPU_END,
	/* Events of this CPU were lost between its previous event and this time. */
	EVENT_LOST,

	EVENT_SWITCH,
	EVENT_WAKING,  /* .wake: begun, and the CPU may still change. */
	EVENT_WAKEUP,  /* .wake: the thread is on the CPU's run queue. */
	EVENT_NEW,     /* .wake: the same, for the first time. */
	EVENT_MIGRATE, /* .wake */

	EVENT_FORK, /* May come twice for one child, from two tracepoints. */
	EVENT_EXEC, /* .task, and the program's path in .text */
	EVENT_RENAME,
	EVENT_EXIT, /* .task: it begins to exit, and still runs. */
	EVENT_FREE, /* .task: it is gone. */

	/*
	 * State dumps and side tables. Their time and CPU are ignored. They cannot change rows that
	 * are already written, so send them as early as they are known, even ahead of all events.
	 */
	EVENT_THREAD, /* .task; .text names its process. Only with .detail set does it rename. */
	EVENT_DESCRIPTOR, /* With the path in .text. Send these in their place. */
	EVENT_DISK,	  /* .block.device, and its name in .text */

	EVENT_CALL_ENTRY,
	EVENT_CALL_EXIT,

	EVENT_BLOCK_QUEUE, /* A bio is submitted, by the thread that wants it. */
	EVENT_BLOCK_INSERT,
	EVENT_BLOCK_MERGE, /* A waiting request is absorbed by another. */
	EVENT_BLOCK_ISSUE,
	EVENT_BLOCK_REQUEUE,
	EVENT_BLOCK_COMPLETE,
	EVENT_TYPE_COUNT,
};

/* The bits of a block event's .detail, which are LTTng's. */
enum {
	BLOCK_WRITE = 1 << 0,
	BLOCK_DISCARD = 1 << 1,
	BLOCK_READ = 1 << 2,
};

/* Not terminated if it is full, and anything may follow a NUL. Empty is unknown. */
struct event_name {
	char bytes[EVENT_NAME_SIZE];
};

/* One cache line. Begin with event_blank() or a tracepoint's blank. */
struct event {
	int64_t time_ns; /* On the trace's own clock, within TIME_LIMIT_NS. */
	uint8_t type;
	uint8_t call; /* An enum call, from syscalls.h. */
	uint16_t cpu; /* Below EVENT_MAX_CPUS. */
	uint16_t text_size;
	/* A switch's prev_state as the kernel gives it, BLOCK_ bits, or a socket's port. */
	uint16_t detail;
	/* The running thread and its process. If unknown, the tracker knows from the switches. */
	int32_t tid;
	int32_t pid;
	union {
		struct {
			int32_t prev_tid; /* May be unknown. */
			int32_t next_tid;
			struct event_name prev_name;
			struct event_name next_name;
		} change;
		struct {
			int32_t tid;
			int32_t cpu;
			struct event_name name;
		} wake;
		struct {
			/* The kernel says pid for tid, so a pid without a tid is taken as a tid. */
			int32_t parent_tid;
			int32_t parent_pid;
			int32_t child_tid;
			int32_t child_pid;
			struct event_name name;
			int64_t clone_flags;
		} fork;
		struct {
			int32_t tid;
			int32_t pid;
			struct event_name name;
			union {
				int64_t table;	 /* The address of its descriptor table. */
				int32_t old_tid; /* Before an exec. */
			};
		} task;
		struct {
			int32_t pid; /* Either this or the table is known. */
			int32_t fd;
			int32_t flags;
			int64_t table;
		} descriptor;
		struct {
			/* On entry the first arguments; on exit the two descriptors of a pipe. */
			int32_t args[4];
			int32_t number; /* For CALL_BY_NUMBER. */
			int64_t result;
		} syscall; /* .text is a path, or the bytes of an IP address. */
		struct {
			uint32_t device; /* major << 20 | minor */
			uint32_t sectors;
			uint64_t sector;
		} block;
		struct {
			int64_t count;	/* May be unknown. */
			uint32_t types; /* Bits (1 << type) of what may be missing. */
		} lost;
		struct {
			char before_text[32];
			const char *text; /* Borrowed. Valid only if text_size is not 0. */
		};
	};
};

_Static_assert(sizeof(struct event) == 64, "an event fills one cache line");

/* An event in which everything else is unknown. */
struct event event_blank(enum event_type type, int64_t time_ns, unsigned cpu);

/* What a trace says about itself. Zeroed, it says nothing. */
struct trace_facts {
	char host[256];
	char boot[64];
	char machine[32]; /* As from uname -m. System call numbers mean nothing without it. */
	char release[64]; /* As from uname -r. */
	bool has_wall_clock;
	int64_t wall_offset_ns; /* Wall time minus the events' time. */
	/*
	 * Bits (1 << type) of events that were enabled for certain, so that their absence means
	 * zero. Events that occur need not be named.
	 */
	uint32_t enabled;
};
