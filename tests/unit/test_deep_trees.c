/* With enough rows for summaries of summaries, and for several segments, against a naive sum. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <cmocka.h>

#include "base/timetext.h"
#include "query/query.h"
#include "store/reader.h"
#include "store/writer.h"

enum { ROWS = 1300000, CPUS = 4, PIDS = 40, MOST_STEPS = 7 };

struct written {
	int64_t start_ns;
	int64_t end_ns;
	int64_t value;
	int pid;
};

static struct written rows[ROWS];
static int64_t end_ns;

/* With `churn`, processes are born so often that the dictionary fills. */
static void write_rows(const char *path, unsigned metric, bool churn)
{
	CLEANUP(store_writer_drop) struct store_writer *writer = NULL;
	struct resource processes[PIDS] = {0}, threads[PIDS] = {0}, cpus[CPUS] = {0};
	int64_t since_ns[CPUS] = {0}, covered_ns = 0;
	struct error err;

	assert_int_equal(store_writer_open_batch(path, NULL, NULL, &writer, &err), 0);
	struct sink *sink = store_writer_sink(writer);
	sink_describe(sink, &(struct origin){.role = ROLE_TRACE});
	end_ns = 0;
	for (size_t i = 0; i < ROWS; i++) {
		/* One CPU switches very seldom, so that its slices span many nodes. */
		int pid = (int)(lrand48() % PIDS),
		    cpu = lrand48() % 200000 ? 1 + (int)(lrand48() % (CPUS - 1)) : 0;
		end_ns += 1 + lrand48() % 1000;
		struct written *row = &rows[i];
		*row = (struct written){since_ns[cpu], end_ns,
					lrand48() % 5000 - 1000 * (metric == METRIC_MEM_RSS), pid};
		since_ns[cpu] = end_ns;
		if (i < PIDS || (churn && i % 8 == 0)) {
			int reborn = (int)(i < PIDS ? i : (size_t)pid);
			processes[reborn] = (struct resource){.number = reborn, .birth = i};
			threads[reborn] =
				(struct resource){.parent = &processes[reborn], .birth = i};
		}
		processes[pid].number = pid;
		threads[pid].parent = &processes[pid];
		cpus[cpu].number = cpu;

		struct tuple tuple = {.from = &processes[pid]};
		if (metric == METRIC_CPU_TIME)
			sink_slice(sink, metric,
				   &(struct tuple){.from = &threads[pid], .to = &cpus[cpu]},
				   row->start_ns, end_ns);
		else if (metric == METRIC_MEM_RSS)
			sink_level(sink, metric, &tuple, row->start_ns, end_ns, row->value);
		else
			sink_samples(sink, metric, &tuple, row->start_ns, 1, row->value);
		if (i % 50000 == 0 || i + 1 == ROWS) {
			assert_int_equal(sink_cover(sink, (struct span){covered_ns, end_ns}, &err),
					 0);
			covered_ns = end_ns;
		}
	}
	assert_int_equal(store_writer_finish(writer, &err), 0);
}

static void sum_naively(unsigned metric, bool maximum, struct span range, int64_t step_ns,
			long double truth[MOST_STEPS][PIDS])
{
	for (const struct written *row = rows; row < rows + ROWS; row++) {
		struct span own = {row->start_ns,
				   metric == METRIC_DISK_LATENCY ? row->start_ns + 1 : row->end_ns};
		for (own = span_clip(own, range); !span_empty(own);) {
			int64_t step = (own.start_ns - range.start_ns) / step_ns;
			int64_t length = MIN(own.end_ns, range.start_ns + (step + 1) * step_ns) -
					 own.start_ns;
			long double *cell = &truth[step][row->pid];
			*cell = maximum ? MAX(*cell, row->value)
					: *cell + length * (metric == METRIC_CPU_TIME ? 1
										      : row->value);
			own.start_ns += length;
		}
	}
}

static void check_range(struct source *source, unsigned metric, bool maximum, struct span range,
			int steps)
{
	long double truth[MOST_STEPS][PIDS] = {0};
	int64_t step_ns = span_length(range) / steps + 1;
	CLEANUP(answer_drop) struct answer *answer = NULL;
	struct short_text since = instant_text(range.start_ns, false),
			  until = instant_text(range.end_ns, false), step;
	struct error err;

	sum_naively(metric, maximum, range, step_ns, truth);
	snprintf(step.text, sizeof(step.text), "%lldns", (long long)step_ns);
	struct query query = {.metrics = source->schema->metrics[metric].name,
			      .by = "pid",
			      .since = since.text,
			      .until = until.text,
			      .step = steps > 1 ? step.text : NULL,
			      .aggregate = maximum ? "max" : "sum"};
	assert_int_equal(query_run(source, &query, &answer, &err), 0);
	assert_int_equal(answer->covered_ns, span_length(range));
	for (size_t i = 0; i < answer->rows.count; i++) {
		const struct answer_row *row = &answer->rows.items[i];
		if (row->depth)
			truth[row->step][answer->groups.labels[0].list.items[row->label].number] -=
				*answer_values(answer, i) *
				(metric == METRIC_MEM_RSS ? NS_PER_S : 1);
	}
	for (int i = 0; i < MOST_STEPS * PIDS; i++)
		assert_true(truth[i / PIDS][i % PIDS] < 0.01 && truth[i / PIDS][i % PIDS] > -0.01);
}

static void check(const char *path, unsigned metric, bool churn)
{
	CLEANUP(store_reader_drop) struct store_reader *reader = NULL;
	CLEANUP(vector_free) stream_summary_vector streams = {0};
	struct error err;

	write_rows(path, metric, churn);
	assert_int_equal(store_reader_new(&reader, &err), 0);
	assert_int_equal(store_reader_add(reader, path, NULL, &err), 0);
	assert_int_equal(store_reader_streams(reader, &streams, &err), 0);
	assert_true(churn ? streams.items[0].segments > 1 : streams.items[0].segments == 1);
	for (int i = 0; i < 16; i++) {
		int64_t length = MAX(end_ns >> i / 2 * (i % 4), 1),
			start = lrand48() % (end_ns - length + 1);
		check_range(store_reader_source(reader), metric,
			    metric == METRIC_DISK_LATENCY && i % 2,
			    (struct span){start, start + length}, i % 3 == 1 ? MOST_STEPS : 1);
	}
}

static void slices(void **state)
{
	check("slices", METRIC_CPU_TIME, false);
}

static void slices_across_segments(void **state)
{
	check("churn", METRIC_CPU_TIME, true);
}

static void levels(void **state)
{
	check("levels", METRIC_MEM_RSS, false);
}

static void samples(void **state)
{
	check("samples", METRIC_DISK_LATENCY, false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(slices),
		cmocka_unit_test(slices_across_segments),
		cmocka_unit_test(levels),
		cmocka_unit_test(samples),
	};

	srand48(1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
