/* The tracker's state, which its parts share. */
#pragma once

#include <sys/queue.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"
#include "track/descriptors.h"
#include "track/queue.h"
#include "track/syscalls.h"
#include "track/tracker.h"

enum {
	TID_LIMIT = 1 << 22, /* The kernel's. */
	TUPLE_WAYS = 16,
};

#define NEVER INT64_MIN

struct process {
	struct resource resource;
	unsigned holds;
	uint64_t serial; /* Of this incarnation, among those of all processes. */
	unsigned thread_count;
	LIST_HEAD(, thread) labelled; /* Its threads whose tuples name this incarnation. */
	struct fd_table *files;	      /* NULL until it is needed. */
	bool led;		      /* Its name is its leader's, and not a stand-in. */
	bool dumped;		      /* A state dump has named that table. */
	struct open_file *directory;
	struct tuple nameless[2]; /* With an unknown file, and with an unknown peer. */
	char *full_name;	  /* What the kernel's 15 bytes were cut from. May be NULL. */
	char name[EVENT_NAME_SIZE + 1];
};

enum thread_state {
	THREAD_ASLEEP, /* Or not known to be otherwise. */
	THREAD_WOKEN,  /* Runnable, on a CPU whose data has not begun. */
	THREAD_PLACED, /* Waiting, though the wake-up may still choose another CPU. */
	THREAD_WAITING,
	THREAD_RUNNING,
};

/* A system call that has not returned. */
struct pending_call {
	enum call call;
	int32_t args[4];
	struct cpu *cpu;
	uint64_t losses; /* Of that CPU, then. */
	int64_t since_ns;
	struct open_file *files[2]; /* Held, since another thread may close them meanwhile. */
};

struct thread {
	/* What a switch touches comes first. */
	_Alignas(64) struct event_name seen_name; /* As the trace last gave it, rubbish included. */
	int32_t tid;
	int32_t pid;
	uint16_t holds; /* By the table of threads, and by each CPU that last let it in. */
	uint8_t state;
	bool exiting : 1;
	bool woken_early : 1; /* A waking came while it last ran, perhaps just as it left. */
	bool gone;	      /* From the table of threads. */
	bool seen;	      /* False while only a state dump has named it. */
	bool grouped;	      /* The trace has named its process. */
	struct cpu *cpu;
	int64_t runnable_ns;
	int64_t queued_ns; /* Later than that, if it has moved. */
	LIST_ENTRY(thread) in_queue;
	struct tuple tuples[TUPLE_WAYS];

	struct resource resource;
	struct process *process;
	bool labelled;
	LIST_ENTRY(thread) in_process;
	TAILQ_ENTRY(thread) by_age;
	int64_t forked_ns;
	int64_t spared_ns;	    /* When it was last too recent to be forgotten. */
	struct fd_table *own_files; /* If it does not use its process's. */
	struct pending_call pending;
	char name[EVENT_NAME_SIZE + 1];
};

enum cpu_state {
	CPU_ABSENT, /* Its data has not begun, or has ended. */
	CPU_HEAD,   /* No switch yet. */
	CPU_KNOWN,
	CPU_BLIND, /* Events were lost since the last switch. */
};

struct cpu {
	uint8_t state;
	uint8_t way;
	bool crowded; /* Events before its first switch came from several threads. */
	/* NULL is idle. In CPU_HEAD, it is what other events suggest, if `tid` is known. */
	struct thread *current;
	int32_t tid;
	int64_t since_ns;    /* Up to here, its time has been charged. */
	int64_t runnable_ns; /* The current thread waited from here until since_ns. */
	int64_t now_ns;
	/* Of losses that may have held system calls: their number, and the last one's time. */
	uint64_t losses;
	int64_t lost_ns;
	LIST_HEAD(, thread) waiting;
	struct thread *last_woken; /* Only compared. */
	struct queue queue;

	struct resource resource;
	struct tuple idle;
	struct tuple unattributed;
	struct tuple thefts[TUPLE_WAYS];
	bool previewed;
	int32_t first_tid; /* Who leaves at its first switch, if the preview saw that. */
	int64_t began_ns;
	char name[16];
};

/* What the rows are less sure of than usual, for the notes. */
enum doubt {
	DOUBT_MISSED_WAKEUP = 1 << 0,
	DOUBT_PROCESSES = 1 << 1,
	DOUBT_PATHS = 1 << 2,
	DOUBT_MACHINE = 1 << 3,
	DOUBT_DISORDER = 1 << 4,
	DOUBT_LOSS_SIZE = 1 << 5,
	DOUBT_LEADERS = 1 << 6,
};

enum transfer_kind {
	TRANSFER_READ = 1 << 0,
	TRANSFER_WRITE = 1 << 1,
	TRANSFER_RECEIVE = 1 << 2,
	TRANSFER_SEND = 1 << 3,
	TRANSFER_ANY = 15,
};

/* The first events wait here, so that what they reveal applies from the start. */
struct preview {
	VECTOR(struct event) events;
	struct arena texts;
	size_t text_bytes;
	size_t since_dump;
	bool done;
};

struct tracker {
	struct sink *sink;
	struct map threads;
	struct cpu *cpus[EVENT_MAX_CPUS];
	VECTOR(struct cpu *) cpu_list;
	uint32_t types; /* Bits of the events that the trace has. */
	bool started;	/* An event has had a time. */
	uint16_t sleeping_states;
	bool tracks_waits;
	bool failed; /* Memory ran out. */
	unsigned doubts;
	unsigned transfers; /* The kinds that the trace would show. */

	struct trace_summary summary;
	uint64_t switches;
	uint64_t broken_switches; /* That name another thread as leaving than was let in. */
	unsigned present_cpus;
	int64_t covered_ns;
	uint64_t covered_events;
	struct tuple host;
	struct preview preview;

	struct map processes;
	TAILQ_HEAD(, thread) oldest;
	uint64_t serials;
	uint8_t *ended; /* A bit for each id that has been given up. */

	struct fd_budget budget;
	struct map dumped_tables;
	uint8_t calls[CALL_NUMBER_LIMIT];
	bool knows_numbers;

	struct block_state *block;
};

static inline bool has_events(const struct tracker *tracker, enum event_type type)
{
	return tracker->types >> type & 1;
}

static inline bool is_tid(int32_t id)
{
	return id > 0 && id < TID_LIMIT;
}

/* The length of a path up to and with its last slash. */
static inline size_t folder_size(const char *path, size_t size)
{
	while (size && path[size - 1] != '/')
		size--;
	return size;
}

/* Notes a failure to allocate, and passes the pointer on. */
static inline void *checked(struct tracker *tracker, void *pointer)
{
	tracker->failed |= !pointer;
	return pointer;
}

static inline bool event_is_dump(const struct event *event)
{
	return event->type >= EVENT_THREAD && event->type <= EVENT_DISK;
}

static inline bool event_is_gap(const struct event *event)
{
	return event->type == EVENT_LOST || event->type == EVENT_CPU_END;
}

static inline int32_t fork_child(const struct event *event)
{
	return event->fork.child_tid != EVENT_UNKNOWN ? event->fork.child_tid
						      : event->fork.child_pid;
}

static inline bool event_is_sound(const struct event *event)
{
	return event->cpu < EVENT_MAX_CPUS && event->type < EVENT_TYPE_COUNT &&
	       event->time_ns > -TIME_LIMIT_NS && event->time_ns < TIME_LIMIT_NS;
}

/* tracker.c */
void tracker_set_start(struct tracker *tracker, int64_t start_ns);
void count_loss(struct tracker *tracker, int64_t time_ns, uint64_t count);

/* preview.c. Gives 1 once enough events wait. */
int preview_add(struct tracker *tracker, const struct event *events, size_t count);
void preview_study(struct tracker *tracker);
void preview_free(struct preview *preview);
/* preview_dump.c */
void preview_descriptors(struct tracker *tracker);

/* tasks.c. Whatever creates something gives NULL for a bad id, or if memory ran out. */
struct thread *thread_create(struct tracker *tracker, int32_t tid, int32_t pid, int64_t time_ns);
void thread_rename(struct tracker *tracker, struct thread *thread, const struct event_name *name,
		   int64_t time_ns);
void thread_join(struct tracker *tracker, struct thread *thread, int32_t pid, int64_t time_ns);
/* Ends any thread that has the id, and makes whoever has it next somebody else. */
void id_give_up(struct tracker *tracker, int32_t id, int64_t time_ns);
void process_set_full_name(struct tracker *tracker, struct process *process, const char *text,
			   size_t size);
/* Sets the thread's tuple for this CPU. */
void thread_label(struct thread *thread, struct cpu *cpu);
void thread_free(struct tracker *tracker, struct thread *thread);
void process_release(struct tracker *tracker, struct process *process);
/* The thread in which the event happened; NULL if idle or unknown. */
struct thread *event_actor(struct tracker *tracker, struct cpu *cpu, const struct event *event);
void tasks_trim(struct tracker *tracker);
void tasks_free(struct tracker *tracker);

static inline struct thread *thread_find(const struct tracker *tracker, int32_t tid)
{
	return map_get_pointer(&tracker->threads, tid);
}

static inline struct thread *thread_get(struct tracker *tracker, int32_t tid, int64_t time_ns)
{
	struct thread *thread =
		thread_find(tracker, tid) ?: thread_create(tracker, tid, EVENT_UNKNOWN, time_ns);

	if (LIKELY(thread))
		thread->seen = true;
	return thread;
}

static inline void thread_release(struct tracker *tracker, struct thread *thread)
{
	if (thread && UNLIKELY(--thread->holds == 0))
		thread_free(tracker, thread);
}

/* lifecycle.c */
void on_fork(struct tracker *tracker, struct cpu *cpu, const struct event *event, int64_t now_ns);
void on_task(struct tracker *tracker, struct cpu *cpu, const struct event *event, int64_t now_ns);
void on_thread(struct tracker *tracker, const struct event *event);
/* An empty path leaves the name alone. */
void thread_exec(struct tracker *tracker, struct thread *thread, const char *path, size_t size,
		 int64_t now_ns);

/* sched.c */
struct cpu *cpu_create(struct tracker *tracker, unsigned number);
void cpu_begin(struct tracker *tracker, struct cpu *cpu, int64_t now_ns);
void cpu_end(struct tracker *tracker, struct cpu *cpu, int64_t now_ns, bool trace_ends);
void cpu_lose(struct tracker *tracker, struct cpu *cpu);
void cpu_see_head(struct tracker *tracker, struct cpu *cpu, const struct event *event);
/* The bits of prev_state that say that a thread is not runnable, in that release of Linux. */
uint16_t sleeping_states(const char *release);
void cpu_set_current(struct tracker *tracker, struct cpu *cpu, struct thread *thread);
void on_switch(struct tracker *tracker, struct cpu *cpu, const struct event *event, int64_t now_ns);
void on_wake(struct tracker *tracker, struct cpu *cpu, const struct event *event, int64_t now_ns);
/* Charges a running thread up to now, before its labels change. */
void thread_settle(struct tracker *tracker, struct thread *thread, int64_t now_ns);
/* Takes a thread out of any run queue, when it is not known to have waited until now. */
void thread_unqueue(struct tracker *tracker, struct thread *thread, int64_t now_ns);

static inline bool misses_many_switches(const struct tracker *tracker)
{
	return tracker->broken_switches > 10 && tracker->broken_switches > tracker->switches / 4;
}

static inline bool is_queued(const struct thread *thread)
{
	return thread->state == THREAD_PLACED || thread->state == THREAD_WAITING;
}

static inline bool switch_preempts(const struct tracker *tracker, const struct event *event)
{
	return !(event->detail & tracker->sleeping_states);
}

static inline struct cpu *cpu_get(struct tracker *tracker, unsigned number)
{
	return tracker->cpus[number] ?: cpu_create(tracker, number);
}

/* calls.c */
void on_call(struct tracker *tracker, struct cpu *cpu, const struct event *event, int64_t now_ns);
void on_descriptor(struct tracker *tracker, const struct event *event);
/* Where the thread's table is kept, which is NULL while it is empty. */
struct fd_table **thread_files(struct thread *thread);
void call_forget(struct tracker *tracker, struct thread *thread);

/* block.c */
void on_block(struct tracker *tracker, struct cpu *cpu, const struct event *event, int64_t now_ns);
void on_disk(struct tracker *tracker, const struct event *event);
void block_finish(struct tracker *tracker, int64_t now_ns);
void block_free(struct tracker *tracker);

/* notes.c */
void declare_metrics(struct tracker *tracker);
/* What is missing is known only at the `last`. */
void write_notes(struct tracker *tracker, bool last);
