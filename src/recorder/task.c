#include "recorder/task.h"

#include <poll.h>
#include <stdio.h>

#include "collect/bpf/cpu.h"
#include "collect/bpf/probes.h"
#include "recorder/child.h"
#include "recorder/host.h"
#include "recorder/recorder.h"

#define INTERVAL_NS NS_PER_S

struct run {
	struct child child;
	struct recorder recorder;
	struct sink *sink;
	bool broken; /* The recorder can do no more. */
	struct task_result *result;
	struct error error;
};

/* Takes the result of a call to the recorder, which outlives a failure of its sink. */
static void check(struct run *run, int rc)
{
	if (rc >= 0 || rc == run->sink->status)
		return;
	run->broken = true;
	run->result->method = METHOD_WAIT;
	run->result->problem = run->error;
}

static void choose_collector(struct run *run)
{
	struct collection *into = &run->recorder.collection;
	struct task_result *result = run->result;
	struct collector *collector;

	if (probes_are_allowed() &&
	    bpf_cpu_open(into, run->child.pid, &collector, &result->problem) == 0) {
		result->method = METHOD_BPF;
	} else if (proc_tree_open(into, &run->child.family, &collector, &result->problem) == 0) {
		result->method = METHOD_SAMPLED;
	} else {
		result->method = METHOD_WAIT;
		return;
	}
	recorder_add(&run->recorder, collector);
}

static void begin(struct run *run, const struct task_request *request)
{
	struct origin origin = {.role = ROLE_RUN, .resolution_ns = INTERVAL_NS};

	snprintf(origin.title, sizeof(origin.title), "%s", basename(request->argv[0]));
	host_trace_ancestry(&origin);
	check(run, recorder_init(&run->recorder, &origin, &run->error));
	if (run->broken)
		return;
	run->recorder.collection.identities.job = request->job;
	run->recorder.collection.identities.task = request->id;
	choose_collector(run);
	check(run, recorder_begin(&run->recorder, run->sink, &run->error));
}

static void await_exit(struct run *run)
{
	int signals = run->child.signals;

	do {
		if (run->broken)
			poll(&(struct pollfd){.fd = signals, .events = POLLIN}, 1, -1);
		else
			check(run, recorder_run(&run->recorder, signals, INT64_MAX, &run->error));
	} while (!child_attend(&run->child));
}

static void end(struct run *run)
{
	struct child *child = &run->child;
	struct task_result *result = run->result;

	/* Only until it is reaped does the command show its own usage apart from its children's. */
	if (!run->broken)
		check(run, recorder_drain(&run->recorder, &run->error));
	child_reap(child);
	if (!run->broken)
		check(run,
		      recorder_end(&run->recorder, INT64_MAX, &child->family.reaped, &run->error));

	result->total = run->broken ? child->family.reaped : run->recorder.collection.total;
	result->lost_events = run->recorder.collection.lost_events;
	result->outcome = child->outcome;
}

int task_run(const struct task_request *request, struct task_result *result, struct error *err)
{
	/* A sink that has failed takes rows and does nothing. */
	struct sink nowhere = {.epoch = 1, .status = -ECANCELED};
	struct run run = {.sink = request->sink ?: &nowhere, .result = result};

	*result = (struct task_result){0};
	int rc = child_start(&run.child, request->argv, err);
	if (rc == 0) {
		begin(&run, request);
		result->start_time_ns = clock_read_ns(CLOCK_REALTIME);
		int64_t start_ns = clock_read_ns(CLOCK_BOOTTIME);
		child_release(&run.child);
		await_exit(&run);
		result->wall_ns = clock_read_ns(CLOCK_BOOTTIME) - start_ns;
		end(&run);
		recorder_release(&run.recorder);
	}
	child_free(&run.child);
	return rc;
}
