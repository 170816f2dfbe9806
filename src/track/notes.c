/* Which metrics a trace gives, what to enable for the others, and what is in doubt. */
#include <stdio.h>

#include "base/timetext.h"
#include "track/state.h"

#define BIT(metric) (UINT64_C(1) << METRIC_##metric)
#define CPU_METRICS (BIT(CPU_TIME) | BIT(CPU_IDLE) | BIT(CPU_SWITCHES))
#define READ_METRICS (BIT(FILE_READ_BYTES) | BIT(FILE_READS))
#define WRITE_METRICS (BIT(FILE_WRITE_BYTES) | BIT(FILE_WRITES))
#define FILE_METRICS (READ_METRICS | WRITE_METRICS)
#define CALL_METRICS (FILE_METRICS | BIT(NET_RX_BYTES) | BIT(NET_TX_BYTES))
#define DISK_METRICS \
	(BIT(DISK_READ_BYTES) | BIT(DISK_WRITE_BYTES) | BIT(DISK_READS) | BIT(DISK_WRITES))
#define QUEUE_METRICS                                                                      \
	(BIT(QUEUE_ENQUEUED) | BIT(QUEUE_DEQUEUED) | BIT(QUEUE_STOLEN) | BIT(QUEUE_WAIT) | \
	 BIT(QUEUE_DEPTH))
#define WAIT_METRICS (BIT(CPU_WAIT) | QUEUE_METRICS)

_Static_assert(METRIC_BUILTIN_COUNT <= 64, "a set of metrics is one word");

void declare_metrics(struct tracker *tracker)
{
	bool issues = has_events(tracker, EVENT_BLOCK_ISSUE);
	bool completions = has_events(tracker, EVENT_BLOCK_COMPLETE);
	uint64_t metrics = BIT(LOST_EVENTS);

	metrics |= has_events(tracker, EVENT_SWITCH) ? CPU_METRICS : 0;
	metrics |= tracker->tracks_waits ? WAIT_METRICS | BIT(QUEUE_BUSY) : 0;
	metrics |= tracker->transfers & TRANSFER_READ ? READ_METRICS : 0;
	metrics |= tracker->transfers & TRANSFER_WRITE ? WRITE_METRICS : 0;
	metrics |= tracker->transfers & TRANSFER_RECEIVE ? BIT(NET_RX_BYTES) : 0;
	metrics |= tracker->transfers & TRANSFER_SEND ? BIT(NET_TX_BYTES) : 0;
	metrics |= issues || completions ? DISK_METRICS : 0;
	metrics |= issues ? QUEUE_METRICS : 0;
	metrics |= issues && completions ? BIT(DISK_LATENCY) | BIT(QUEUE_BUSY) : 0;
	for (unsigned metric = 0; metric < METRIC_BUILTIN_COUNT; metric++)
		if (metrics >> metric & 1)
			sink_declare(tracker->sink, metric);
	tracker->summary.metrics = metrics;
}

static void note(struct tracker *tracker, uint64_t metrics, const char *text)
{
	for (unsigned metric = 0; metric < METRIC_BUILTIN_COUNT; metric++)
		if (metrics >> metric & 1)
			sink_note(tracker->sink, metric, text);
}

static void note_missing(struct tracker *tracker)
{
	uint64_t missing = ~tracker->summary.metrics;

	note(tracker, missing & CPU_METRICS, "CPU time needs a trace with the event sched_switch");
	note(tracker, missing & BIT(CPU_WAIT),
	     "waits need a trace with the events sched_switch and sched_wakeup (or sched_waking)");
	note(tracker, missing & CALL_METRICS,
	     tracker->doubts & DOUBT_MACHINE
		     ? "this trace numbers its system calls for an unknown architecture: enable "
		       "the events syscalls:* in place of raw_syscalls:*"
		     : "files and sockets need a trace with system calls: `lttng enable-event -k "
		       "--syscall -a`, or the events syscalls:* (sys_enter_read, sys_exit_read and "
		       "so on)");
	note(tracker, missing & (DISK_METRICS | BIT(DISK_LATENCY)),
	     "disks need a trace with the events block_bio_queue, block_rq_issue and "
	     "block_rq_complete");
	note(tracker, missing & (QUEUE_METRICS | BIT(QUEUE_BUSY)),
	     "run queues need a trace with the events sched_switch, sched_wakeup and "
	     "sched_migrate_task, and disk queues one with block_rq_insert, block_rq_issue and "
	     "block_rq_complete");
}

/* A ring buffer that has wrapped keeps less of a busy CPU's past than of a quiet one's. */
static void note_late_cpus(struct tracker *tracker)
{
	struct span span = tracker->summary.span;
	const struct cpu *latest = NULL;
	char text[256];

	VECTOR_EACH(cpu, &tracker->cpu_list)
		if ((*cpu)->began_ns != NEVER && (!latest || (*cpu)->began_ns > latest->began_ns))
			latest = *cpu;
	if (!latest || latest->began_ns - span.start_ns <= (span.end_ns - span.start_ns) / 100)
		return;
	snprintf(text, sizeof(text),
		 "each CPU counts from its first event in the trace, and the last to begin is %s, "
		 "after %s",
		 latest->name, duration_text(latest->began_ns - span.start_ns).text);
	note(tracker, tracker->summary.metrics & CPU_METRICS, text);
}

void write_notes(struct tracker *tracker, bool last)
{
	uint64_t given = tracker->summary.metrics;
	unsigned doubts = tracker->doubts;
	bool wakeups = has_events(tracker, EVENT_WAKEUP);

	if (last) {
		note_missing(tracker);
		note_late_cpus(tracker);
	}
	if (doubts & DOUBT_MISSED_WAKEUP && !wakeups && !has_events(tracker, EVENT_WAKING))
		note(tracker, given & WAIT_METRICS,
		     "only waits after preemption are counted: record the trace with the event "
		     "sched_wakeup");
	if (tracker->tracks_waits && !wakeups && !has_events(tracker, EVENT_MIGRATE))
		note(tracker, BIT(QUEUE_STOLEN),
		     "a wake-up that chose another CPU may count as a steal: record the trace with "
		     "the event sched_wakeup or sched_migrate_task");
	if (has_events(tracker, EVENT_BLOCK_ISSUE) && !has_events(tracker, EVENT_BLOCK_INSERT))
		note(tracker, BIT(QUEUE_WAIT) | BIT(QUEUE_DEPTH),
		     "the trace has no block_rq_insert event, so no request is seen to wait for a "
		     "disk");
	if (misses_many_switches(tracker))
		note(tracker, given & (CPU_METRICS | WAIT_METRICS),
		     "many switches are missing, so waits are unreliable and much time is "
		     "(unattributed): "
		     "trace all processes, as with perf's option -a");
	if (doubts & DOUBT_PROCESSES)
		sink_note(
			tracker->sink, SINK_PROCESSES,
			"where the trace does not name a thread's process, the thread counts as a "
			"process of its own");
	if (doubts & DOUBT_LEADERS)
		sink_note(tracker->sink, SINK_PROCESSES,
			  "a process whose main thread is not in the trace goes by the name of "
			  "another "
			  "of its threads");
	if (tracker->budget.exceeded)
		note(tracker, given & CALL_METRICS,
		     "too many descriptors were open at once to follow them all, and the rest are "
		     "(unattributed)");
	else if (doubts & DOUBT_PATHS)
		note(tracker, given & FILE_METRICS,
		     "descriptors that the trace does not name are (unattributed), and may be "
		     "pipes or sockets; paths come from LTTng's state dump and open calls");
	if (doubts & DOUBT_DISORDER)
		sink_note(tracker->sink, SINK_ANY_METRIC,
			  "some events are far out of order, so times near them are not exact");
	if (doubts & DOUBT_LOSS_SIZE)
		sink_note(tracker->sink, SINK_ANY_METRIC,
			  "the tracer reported losses of unknown size, which count as one event "
			  "each");
}
