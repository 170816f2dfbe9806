/* Who runs on each CPU, and who waits for it. */
#include <stdio.h>

#include "track/state.h"

/* In prev_state, whose higher bits say only that the thread was preempted. */
enum {
	STATE_NOT_RUNNABLE = 0xff,
	STATE_PARKED = 0x200, /* Before Linux 3.9, this was the bit for preempted. */
	STATE_DEAD = 0x30,
	STATE_MAYBE_DEAD = 0xc0, /* In some kernels these mean parked and idle. */
};

uint16_t sleeping_states(const char *release)
{
	bool old = *release && strverscmp(release, "3.9") < 0;

	return STATE_NOT_RUNNABLE | (old ? 0 : STATE_PARKED);
}

struct cpu *cpu_create(struct tracker *tracker, unsigned number)
{
	struct cpu *cpu = malloc(sizeof(*cpu));

	if (!cpu || vector_push(&tracker->cpu_list, cpu) < 0) {
		free(cpu);
		return checked(tracker, NULL);
	}
	*cpu = (struct cpu){
		/* Siblings' numbers differ by a power of two, and must not share a way. */
		.way = (number + number / TUPLE_WAYS) % TUPLE_WAYS,
		.now_ns = tracker->summary.span.start_ns,
		.lost_ns = NEVER,
		.began_ns = NEVER,
		.first_tid = EVENT_UNKNOWN,
		.resource.number = number,
		.idle.from = &cpu->resource,
		.unattributed.to = &cpu->resource,
	};
	snprintf(cpu->name, sizeof(cpu->name), "cpu%u", number);
	queue_init(&cpu->queue, cpu->name, cpu->now_ns);
	return tracker->cpus[number] = cpu;
}

static inline struct tuple *thread_tuple(struct thread *thread, struct cpu *cpu)
{
	if (UNLIKELY(thread->tuples[cpu->way].to != &cpu->resource))
		thread_label(thread, cpu);
	return &thread->tuples[cpu->way];
}

static struct tuple *theft_tuple(struct cpu *from, struct cpu *to)
{
	struct tuple *tuple = &from->thefts[to->way];

	if (tuple->to != &to->queue.resource)
		*tuple = (struct tuple){.from = &from->queue.resource, .to = &to->queue.resource};
	return tuple;
}

static inline void see_name(struct tracker *tracker, struct thread *thread,
			    const struct event_name *name, int64_t now_ns)
{
	if (UNLIKELY(memcmp(name, &thread->seen_name, sizeof(*name)) != 0) && *name->bytes)
		thread_rename(tracker, thread, name, now_ns);
}

void cpu_set_current(struct tracker *tracker, struct cpu *cpu, struct thread *thread)
{
	if (thread)
		thread->holds++;
	thread_release(tracker, cpu->current);
	cpu->current = thread;
	cpu->tid = thread ? thread->tid : 0;
}

/*
 * The wait that came before a slice is written only now, since the thread's process and name are
 * often learnt while it runs.
 */
static inline void charge_wait(struct tracker *tracker, struct cpu *cpu)
{
	if (cpu->runnable_ns < cpu->since_ns && cpu->current)
		sink_slice(tracker->sink, METRIC_CPU_WAIT, thread_tuple(cpu->current, cpu),
			   cpu->runnable_ns, cpu->since_ns);
	cpu->runnable_ns = INT64_MAX;
}

/* Charges the time up to now to the current thread, or to nobody if that is in doubt. */
static inline void charge(struct tracker *tracker, struct cpu *cpu, int64_t now_ns, bool sure)
{
	struct sink *sink = tracker->sink;

	charge_wait(tracker, cpu);
	if (UNLIKELY(!sure))
		sink_slice(sink, METRIC_CPU_TIME, &cpu->unattributed, cpu->since_ns, now_ns);
	else if (cpu->current)
		sink_slice(sink, METRIC_CPU_TIME, thread_tuple(cpu->current, cpu), cpu->since_ns,
			   now_ns);
	else
		sink_slice(sink, METRIC_CPU_IDLE, &cpu->idle, cpu->since_ns, now_ns);
	if (tracker->tracks_waits)
		queue_set_busy(sink, &cpu->queue, cpu->since_ns, sure && cpu->current);
	cpu->since_ns = now_ns;
}

void thread_settle(struct tracker *tracker, struct thread *thread, int64_t now_ns)
{
	struct cpu *cpu = thread->cpu;

	if (cpu && cpu->current == thread && now_ns > cpu->since_ns &&
	    has_events(tracker, EVENT_SWITCH)) {
		charge(tracker, cpu, now_ns, true);
		cpu->now_ns = MAX(cpu->now_ns, now_ns);
	}
}

/* The caller changes the queue's depth. A thread that is only placed is counted when it leaves. */
static inline void enter_queue(struct tracker *tracker, struct thread *thread, struct cpu *cpu,
			       int64_t now_ns, enum thread_state state)
{
	thread->state = state;
	thread->cpu = cpu;
	thread->queued_ns = queue_time(&cpu->queue, now_ns);
	LIST_INSERT_HEAD(&cpu->waiting, thread, in_queue);
	if (state == THREAD_WAITING)
		queue_count(tracker->sink, &cpu->queue, METRIC_QUEUE_ENQUEUED, now_ns);
}

static inline void leave_queue(struct tracker *tracker, struct thread *thread)
{
	if (thread->state == THREAD_PLACED)
		sink_add(tracker->sink, METRIC_QUEUE_ENQUEUED, &thread->cpu->queue.tuple,
			 thread->queued_ns, 1);
	LIST_REMOVE(thread, in_queue);
	thread->state = THREAD_ASLEEP;
}

void thread_unqueue(struct tracker *tracker, struct thread *thread, int64_t now_ns)
{
	if (is_queued(thread)) {
		leave_queue(tracker, thread);
		queue_count(tracker->sink, &thread->cpu->queue, METRIC_QUEUE_DEQUEUED, now_ns);
		queue_grow(tracker->sink, &thread->cpu->queue, now_ns, -1);
	}
	thread->state = THREAD_ASLEEP;
}

static void make_runnable(struct tracker *tracker, struct thread *thread, struct cpu *cpu,
			  int64_t now_ns, enum thread_state state)
{
	if (UNLIKELY(cpu->state == CPU_ABSENT)) {
		thread->state = THREAD_WOKEN;
		thread->cpu = cpu;
		return;
	}
	enter_queue(tracker, thread, cpu, now_ns, state);
	queue_grow(tracker->sink, &cpu->queue, now_ns, 1);
}

/* Moves a queued thread. If its wake-up only now chose this CPU, it never was in the other queue.
 */
static void move(struct tracker *tracker, struct thread *thread, struct cpu *to, int64_t now_ns,
		 bool placing)
{
	struct cpu *from = thread->cpu;

	if (placing && thread->state == THREAD_PLACED &&
	    from->queue.depth_ns == thread->queued_ns) {
		from->queue.depth--;
		LIST_REMOVE(thread, in_queue);
		make_runnable(tracker, thread, to, thread->queued_ns, THREAD_WAITING);
		return;
	}
	leave_queue(tracker, thread);
	sink_add(tracker->sink, METRIC_QUEUE_STOLEN, theft_tuple(from, to),
		 queue_time(&from->queue, now_ns), 1);
	queue_waited(tracker->sink, &from->queue, thread->queued_ns, now_ns);
	queue_grow(tracker->sink, &from->queue, now_ns, -1);
	make_runnable(tracker, thread, to, now_ns, THREAD_WAITING);
}

void on_wake(struct tracker *tracker, struct cpu *cpu, const struct event *event, int64_t now_ns)
{
	bool waking = event->type == EVENT_WAKING;

	if (waking && has_events(tracker, EVENT_WAKEUP))
		return;
	struct thread *thread = thread_get(tracker, event->wake.tid, now_ns);
	if (!thread)
		return;
	if (thread->state != THREAD_RUNNING)
		see_name(tracker, thread, &event->wake.name, now_ns);
	/* The oldest kernels name no CPU. */
	struct cpu *target = (uint32_t)event->wake.cpu < EVENT_MAX_CPUS ? cpu_get(tracker, event->wake.cpu) : thread->cpu ?: cpu;
	if (!target || !has_events(tracker, EVENT_SWITCH))
		return;

	if (event->type == EVENT_MIGRATE) {
		if (is_queued(thread) && target != thread->cpu)
			move(tracker, thread, target, now_ns, cpu->last_woken == thread);
		else if (thread->state == THREAD_WOKEN)
			make_runnable(tracker, thread, target, thread->runnable_ns, THREAD_WAITING);
		cpu->last_woken = NULL;
	} else if (thread->state <= THREAD_WOKEN) {
		tracker->tracks_waits = true;
		thread->runnable_ns = now_ns;
		make_runnable(tracker, thread, target, now_ns,
			      waking ? THREAD_PLACED : THREAD_WAITING);
		cpu->last_woken = thread;
	} else if (waking && thread->state == THREAD_RUNNING) {
		thread->woken_early = true;
	}
}

/* Gives the change in the depth of this CPU's queue. */
static inline int let_in(struct tracker *tracker, struct cpu *cpu, struct thread *thread,
			 int64_t now_ns)
{
	if (UNLIKELY(thread->state == THREAD_WOKEN) && thread->cpu == cpu)
		make_runnable(tracker, thread, cpu, thread->runnable_ns, THREAD_WAITING);
	if (is_queued(thread) && UNLIKELY(thread->cpu != cpu))
		move(tracker, thread, cpu, now_ns, !has_events(tracker, EVENT_MIGRATE));
	queue_count(tracker->sink, &cpu->queue, METRIC_QUEUE_DEQUEUED, now_ns);
	if (UNLIKELY(!is_queued(thread))) {
		queue_count(tracker->sink, &cpu->queue, METRIC_QUEUE_ENQUEUED, now_ns);
		if (thread->woken_early && thread->state == THREAD_ASLEEP)
			cpu->runnable_ns = thread->runnable_ns;
		else if (thread->cpu)
			tracker->doubts |= DOUBT_MISSED_WAKEUP;
		return 0;
	}
	cpu->runnable_ns = thread->runnable_ns;
	queue_waited(tracker->sink, &cpu->queue, thread->queued_ns, now_ns);
	leave_queue(tracker, thread);
	return -1;
}

/* Gives the change in the depth of this CPU's queue. */
static inline int let_out(struct tracker *tracker, struct cpu *cpu, struct thread *thread,
			  const struct event *event, int64_t now_ns)
{
	sink_add(tracker->sink, METRIC_CPU_SWITCHES, thread_tuple(thread, cpu), now_ns, 1);
	/* Where times are coarse, its next CPU may have let it in first. */
	if (UNLIKELY(thread->state != THREAD_RUNNING))
		thread_unqueue(tracker, thread, now_ns);
	else if (UNLIKELY(thread->cpu != cpu) && thread->cpu->since_ns >= now_ns)
		return 0;
	thread->state = THREAD_ASLEEP;
	thread->cpu = cpu;
	thread->runnable_ns = now_ns;

	/* A CPU may still hold a thread that has been given up. */
	if (UNLIKELY(thread->gone))
		return 0;
	if (UNLIKELY(event->detail &
		     (thread->exiting ? STATE_DEAD | STATE_MAYBE_DEAD : STATE_DEAD))) {
		id_give_up(tracker, thread->tid, now_ns);
	} else if (switch_preempts(tracker, event) && tracker->tracks_waits) {
		enter_queue(tracker, thread, cpu, now_ns, THREAD_WAITING);
		return 1;
	}
	return 0;
}

/* Makes the thread that leaves the current one. Gives whether the time before it is its own. */
static bool mend_chain(struct tracker *tracker, struct cpu *cpu, int32_t tid, int64_t now_ns)
{
	if (tid < 0 || tid >= TID_LIMIT)
		return cpu->state == CPU_KNOWN;
	if (cpu->state == CPU_KNOWN) {
		count_loss(tracker, now_ns, 1);
		tracker->broken_switches++;
	}
	charge_wait(tracker, cpu);
	if (cpu->current && cpu->current->state == THREAD_RUNNING && cpu->current->cpu == cpu)
		cpu->current->state = THREAD_ASLEEP;
	cpu_set_current(tracker, cpu, thread_get(tracker, tid, now_ns));
	return cpu->state == CPU_HEAD;
}

void on_switch(struct tracker *tracker, struct cpu *cpu, const struct event *event, int64_t now_ns)
{
	int32_t prev_tid = event->change.prev_tid;
	int growth = 0;

	tracker->switches++;

	if (UNLIKELY((uint32_t)event->change.next_tid >= TID_LIMIT)) {
		count_loss(tracker, now_ns, 1);
		cpu_lose(tracker, cpu);
		return;
	}
	bool sure = LIKELY(cpu->state == CPU_KNOWN &&
			   (prev_tid == cpu->tid || prev_tid == EVENT_UNKNOWN)) ||
		    mend_chain(tracker, cpu, prev_tid, now_ns);
	struct thread *prev = sure || prev_tid >= 0 ? cpu->current : NULL;
	if (prev) {
		if (event->pid > 0 && event->tid == prev->tid &&
		    UNLIKELY(prev->pid != event->pid || !prev->grouped))
			thread_join(tracker, prev, event->pid, now_ns);
		see_name(tracker, prev, &event->change.prev_name, now_ns);
	}
	charge(tracker, cpu, now_ns, sure);
	if (prev)
		growth += let_out(tracker, cpu, prev, event, now_ns);

	struct thread *next =
		event->change.next_tid ? thread_get(tracker, event->change.next_tid, now_ns) : NULL;
	if (next) {
		see_name(tracker, next, &event->change.next_name, now_ns);
		if (tracker->tracks_waits)
			growth += let_in(tracker, cpu, next, now_ns);
		next->state = THREAD_RUNNING;
		next->woken_early = false;
		__builtin_prefetch(&next->tuples[cpu->way]);
		next->cpu = cpu;
	}
	if (growth)
		queue_grow(tracker->sink, &cpu->queue, now_ns, growth);
	cpu_set_current(tracker, cpu, next);
	cpu->state = CPU_KNOWN;
}

void cpu_begin(struct tracker *tracker, struct cpu *cpu, int64_t now_ns)
{
	struct thread *first = thread_get(tracker, cpu->first_tid, now_ns);

	if (cpu->began_ns == NEVER) {
		cpu->began_ns = now_ns;
		tracker->summary.cpus++;
	} else {
		cpu->queue.depth_ns = queue_time(&cpu->queue, now_ns);
	}
	tracker->present_cpus++;
	cpu->state = CPU_HEAD;
	cpu->crowded = false;
	cpu->since_ns = now_ns;
	cpu->runnable_ns = INT64_MAX;
	cpu_set_current(tracker, cpu, first);
	if (first && first->state == THREAD_ASLEEP) {
		first->state = THREAD_RUNNING;
		first->cpu = cpu;
	}
	cpu->tid = cpu->first_tid;
	cpu->first_tid = EVENT_UNKNOWN;
}

/* Ends all waits in the queue, and forgets who runs. */
static void abandon(struct tracker *tracker, struct cpu *cpu, int64_t now_ns, bool trace_ends)
{
	for (struct thread *thread; (thread = LIST_FIRST(&cpu->waiting));) {
		/* It has more likely run unseen than waited all this time. */
		if (!misses_many_switches(tracker))
			sink_slice(tracker->sink, METRIC_CPU_WAIT, thread_tuple(thread, cpu),
				   thread->runnable_ns, now_ns);
		if (trace_ends)
			leave_queue(tracker, thread);
		else
			thread_unqueue(tracker, thread, now_ns);
	}
	charge_wait(tracker, cpu);
	if (cpu->current && cpu->current->state == THREAD_RUNNING && cpu->current->cpu == cpu)
		cpu->current->state = THREAD_ASLEEP;
	cpu_set_current(tracker, cpu, NULL);
}

void cpu_lose(struct tracker *tracker, struct cpu *cpu)
{
	abandon(tracker, cpu, cpu->now_ns, false);
	cpu->state = CPU_BLIND;
}

void cpu_end(struct tracker *tracker, struct cpu *cpu, int64_t now_ns, bool trace_ends)
{
	if (cpu->state == CPU_ABSENT)
		return;
	if (has_events(tracker, EVENT_SWITCH))
		charge(tracker, cpu, now_ns,
		       cpu->state == CPU_KNOWN || (cpu->state == CPU_HEAD &&
						   cpu->tid != EVENT_UNKNOWN && !cpu->crowded));
	abandon(tracker, cpu, now_ns, trace_ends);
	if (tracker->tracks_waits) {
		queue_set_busy(tracker->sink, &cpu->queue, now_ns, false);
		queue_grow(tracker->sink, &cpu->queue, now_ns + trace_ends, 0);
	}
	cpu->state = CPU_ABSENT;
	cpu->losses++;
	tracker->present_cpus--;
}

void cpu_see_head(struct tracker *tracker, struct cpu *cpu, const struct event *event)
{
	if (event->tid < 0 || event->tid >= TID_LIMIT || event->tid == cpu->tid ||
	    event->type == EVENT_SWITCH)
		return;
	/* With no switch to say otherwise, a thread that all events show has had the CPU to itself.
	 */
	cpu->crowded |= cpu->tid != EVENT_UNKNOWN;
	if (!cpu->crowded)
		cpu_set_current(tracker, cpu, thread_get(tracker, event->tid, cpu->now_ns));
}
