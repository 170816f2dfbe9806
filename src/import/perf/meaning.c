#include "import/perf/meaning.h"

enum {
	MAX_HOST_IDS = 1 << 19,
	COMMON_PID_AT = 4,
	STATE_RUNNABLE = 0,
	STATE_SLEEPING = 1,
};

static struct feed *feed_of(const struct meaning *meaning)
{
	return &meaning->session->import->feed;
}

int meaning_learn_ids(struct meaning *meaning, const struct record *record)
{
	bool swap = meaning->session->swap;

	if (record->type != PERF_RECORD_SAMPLE || !record->attr->is_tracepoint)
		return 0;
	struct cursor raw = record_raw(record, swap);
	cursor_take(&raw, COMMON_PID_AT);
	int32_t host_tid = take_number(&raw, 4, swap);
	int32_t own_tid = record_tid(record, swap);
	if (raw.failed || own_tid < 0)
		return 0;

	meaning->in_namespace |= own_tid != host_tid;
	meaning->previewed += !meaning->in_namespace;
	if (meaning->host_ids.count == MAX_HOST_IDS)
		map_clear(&meaning->host_ids);
	return own_tid > 0 && host_tid > 0 ? map_put(&meaning->host_ids, own_tid, host_tid) : 0;
}

static inline int32_t host_id(const struct meaning *meaning, int32_t id)
{
	if (LIKELY(!meaning->in_namespace))
		return id;
	return (int32_t)map_get(&meaning->host_ids, id) ?: EVENT_UNKNOWN;
}

static int32_t take_id(const struct meaning *meaning, struct cursor *in)
{
	return host_id(meaning, take_number(in, 4, meaning->session->swap));
}

static inline int send_sample(struct meaning *meaning, const struct record *record)
{
	const struct session *session = meaning->session;
	const struct raw_format *format = record->attr->format;
	struct cpu_progress *cpu = &meaning->cpus[record->cpu];
	struct event *event = feed_slot(feed_of(meaning));
	bool begun = cpu->last_ns;

	cpu->last_ns = record->time_ns;
	if (!format) {
		if (begun)
			return 0;
		*event = event_blank(EVENT_MARK, record->time_ns, record->cpu);
		return feed_commit(feed_of(meaning));
	}

	struct cursor raw = record_raw(record, session->swap);
	if (raw.failed ||
	    !raw_decode(format, raw.at, cursor_left(&raw), session->tracing.formats.swap, event))
		return -EBADMSG;
	meaning->understood = true;
	event->time_ns = record->time_ns;
	event->cpu = record->cpu;
	event->pid = host_id(meaning, record_pid(record, session->swap));
	return feed_commit(feed_of(meaning));
}

/* The kernel writes one as a thread leaves, and another as the next comes in. */
static int send_switch(struct meaning *meaning, const struct record *record)
{
	struct cpu_progress *cpu = &meaning->cpus[record->cpu];
	bool swap = meaning->session->swap;
	bool leaving = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	struct cursor in = record_body(record);
	struct event event = event_blank(EVENT_SWITCH, record->time_ns, record->cpu);

	int32_t other_pid = take_id(meaning, &in);
	int32_t other_tid = take_id(meaning, &in);
	int32_t own_pid = host_id(meaning, record_pid(record, swap));
	int32_t own_tid = host_id(meaning, record_tid(record, swap));
	if (in.failed)
		return -EBADMSG;
	event.tid = event.change.prev_tid = leaving ? own_tid : other_tid;
	event.pid = leaving ? own_pid : other_pid;
	event.change.next_tid = leaving ? other_tid : own_tid;
	event.detail = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? STATE_RUNNABLE
									  : STATE_SLEEPING;

	meaning->understood = true;
	bool repeated = !leaving && cpu->last_ns && cpu->running_tid == own_tid;
	*cpu = (struct cpu_progress){.last_ns = record->time_ns,
				     .running_tid = event.change.next_tid};
	return repeated ? 0 : feed_send(feed_of(meaning), &event);
}

/*
 * perf follows threads from before it enables the samples until after it disables them. Those
 * records must not stretch the time that a CPU is known for.
 */
static bool among_samples(const struct meaning *meaning, const struct record *record)
{
	return record->time_ns && meaning->cpus[record->cpu].last_ns &&
	       record->time_ns <= meaning->end_ns;
}

static int send_name(struct meaning *meaning, const struct record *record)
{
	bool exec = (record->misc & PERF_RECORD_MISC_COMM_EXEC) &&
		    !session_has(meaning->session, EVENT_EXEC);
	enum event_type type = !among_samples(meaning, record) ? EVENT_THREAD
			       : exec			       ? EVENT_EXEC
							       : EVENT_RENAME;
	struct event event = event_blank(type, record->time_ns, record->cpu);
	struct cursor in = record_body(record);

	event.detail = type == EVENT_THREAD && record->misc & PERF_RECORD_MISC_COMM_EXEC &&
		       record->time_ns <= meaning->end_ns;
	event.task.pid = take_id(meaning, &in);
	event.task.tid = take_id(meaning, &in);
	if (in.failed)
		return -EBADMSG;
	memcpy(event.task.name.bytes, in.at, MIN(cursor_left(&in), EVENT_NAME_SIZE));
	return event.task.tid > 0 ? feed_send(feed_of(meaning), &event) : 0;
}

static int send_fork_or_exit(struct meaning *meaning, const struct record *record)
{
	struct cursor in = record_body(record);
	int32_t pid = take_id(meaning, &in);
	int32_t parent_pid = take_id(meaning, &in);
	int32_t tid = take_id(meaning, &in);
	int32_t parent_tid = take_id(meaning, &in);

	if (in.failed)
		return -EBADMSG;
	enum event_type type = !among_samples(meaning, record)	  ? EVENT_THREAD
			       : record->type == PERF_RECORD_FORK ? EVENT_FORK
								  : EVENT_EXIT;
	if (tid <= 0 || (type == EVENT_EXIT && session_has(meaning->session, EVENT_EXIT)))
		return 0;

	struct event event = event_blank(type, record->time_ns, record->cpu);
	if (type == EVENT_FORK) {
		event.fork.parent_tid = parent_tid;
		event.fork.parent_pid = parent_pid;
		event.fork.child_tid = tid;
		event.fork.child_pid = pid;
	} else {
		event.task.tid = tid;
		event.task.pid = pid;
	}
	return feed_send(feed_of(meaning), &event);
}

static int send_loss(struct meaning *meaning, const struct record *record)
{
	struct event event = event_blank(EVENT_LOST, record->time_ns, record->cpu);
	struct cursor in = record_body(record);

	cursor_take(&in, 8); /* The id. */
	event.lost.count = take_number(&in, 8, meaning->session->swap);
	if (in.failed)
		return -EBADMSG;
	return record->time_ns ? feed_send(feed_of(meaning), &event) : 0;
}

int meaning_send(struct meaning *meaning, const struct record *record)
{
	if (LIKELY(record->type == PERF_RECORD_SAMPLE))
		return record->time_ns ? send_sample(meaning, record) : 0;
	if (record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		return record->time_ns && meaning_is_sample(meaning, record)
			       ? send_switch(meaning, record)
			       : 0;
	if (record->type == PERF_RECORD_COMM)
		return send_name(meaning, record);
	if (record->type == PERF_RECORD_LOST)
		return send_loss(meaning, record);
	return send_fork_or_exit(meaning, record);
}

int meaning_finish(struct meaning *meaning, bool damaged)
{
	for (unsigned cpu = 0; cpu < EVENT_MAX_CPUS; cpu++) {
		int64_t last_ns = meaning->cpus[cpu].last_ns;
		if (!last_ns)
			continue;
		struct event event =
			event_blank(damaged ? EVENT_CPU_END : EVENT_MARK, last_ns, cpu);
		TRY(feed_send(feed_of(meaning), &event));
	}
	return 0;
}

void meaning_free(struct meaning *meaning)
{
	map_free(&meaning->host_ids);
}
