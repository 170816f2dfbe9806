/*
 * The uniform workload: each switch is on a random one of 8 CPUs, to a random one of 1,250 threads,
 * 1 to 20,000 ns after the one before.
 *
 *   uniform write STORE SLICES   prints the nanoseconds that writing took, and the data's end
 *   uniform csv - SLICES         prints the same slices as start,length,cpu,tid
 *   uniform query STORE          for each "SINCE UNTIL" on its input, prints the nanoseconds that
 * the query took, and then the times of the top 20 (CPU, thread) pairs
 */
#include <inttypes.h>
#include <stdio.h>

#include "query/query.h"
#include "store/reader.h"
#include "store/writer.h"

enum { CPUS = 8, THREADS = 1250, FIRST_TID = 1000, LONGEST_GAP_NS = 20000, TOP = 20 };

struct event {
	uint16_t gap_ns;
	uint16_t thread;
	uint8_t cpu;
};

static uint32_t random_below(uint32_t limit)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005U + 1442695040888963407U;
	return (state >> 32) * limit >> 32;
}

static struct event next_event(void)
{
	struct event event = {.gap_ns = 1 + random_below(LONGEST_GAP_NS)};

	event.thread = random_below(THREADS);
	event.cpu = random_below(CPUS);
	return event;
}

static int print_csv(size_t count)
{
	int64_t now_ns = 0, since_ns[CPUS] = {0};

	for (size_t i = 0; i < count; i++) {
		struct event event = next_event();
		now_ns += event.gap_ns;
		printf("%" PRId64 ",%" PRId64 ",%d,%d\n", since_ns[event.cpu],
		       now_ns - since_ns[event.cpu], event.cpu, FIRST_TID + event.thread);
		since_ns[event.cpu] = now_ns;
	}
	return 0;
}

static int write_store(const char *path, size_t count, struct error *err)
{
	static struct resource cpus[CPUS], processes[THREADS], threads[THREADS];
	static struct tuple tuples[THREADS][CPUS];
	static char names[THREADS][16];
	CLEANUP(mem_free) struct event *events = calloc(count, sizeof(*events));
	CLEANUP(store_writer_drop) struct store_writer *writer = NULL;
	int64_t now_ns = 0, covered_ns = 0, since_ns[CPUS] = {0};

	if (!events)
		return error_memory(err);
	for (size_t i = 0; i < count; i++)
		events[i] = next_event();
	for (int i = 0; i < THREADS; i++) {
		snprintf(names[i], sizeof(names[i]), "worker-%d", i % 100);
		processes[i] = (struct resource){.texts = {names[i]}, .number = FIRST_TID + i};
		threads[i] = processes[i];
		threads[i].parent = &processes[i];
		for (int cpu = 0; cpu < CPUS; cpu++) {
			cpus[cpu].number = cpu;
			tuples[i][cpu] = (struct tuple){.from = &threads[i], .to = &cpus[cpu]};
		}
	}

	int64_t start_ns = clock_read_ns(CLOCK_MONOTONIC);
	TRY(store_writer_open_batch(path, NULL, NULL, &writer, err));
	struct sink *sink = store_writer_sink(writer);
	sink_describe(sink, &(struct origin){.role = ROLE_TRACE, .title = "uniform"});
	for (size_t i = 0; i < count; i++) {
		struct event event = events[i];
		now_ns += event.gap_ns;
		sink_slice(sink, METRIC_CPU_TIME, &tuples[event.thread][event.cpu],
			   since_ns[event.cpu], now_ns);
		since_ns[event.cpu] = now_ns;
		if (i % 65536 == 0 || i + 1 == count) {
			TRY(sink_cover(sink, (struct span){covered_ns, now_ns}, err));
			covered_ns = now_ns;
		}
	}
	TRY(store_writer_finish(writer, err));
	printf("%" PRId64 " %" PRId64 "\n", clock_read_ns(CLOCK_MONOTONIC) - start_ns, now_ns);
	return 0;
}

static int compare_descending(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)right, *(const int64_t *)left);
}

static int answer_queries(const char *path, struct error *err)
{
	CLEANUP(store_reader_drop) struct store_reader *reader = NULL;
	char since[64], until[64];

	TRY(store_reader_new(&reader, err));
	TRY(store_reader_add(reader, path, NULL, err));
	while (scanf("%63s %63s", since, until) == 2) {
		struct query query = {.metrics = "cpu.time",
				      .by = "cpu,thread",
				      .since = since,
				      .until = until,
				      .top = TOP};
		int64_t times[CPUS * TOP] = {0}, start_ns = clock_read_ns(CLOCK_MONOTONIC);
		struct answer *answer;
		size_t count = 0;

		/* The top 20 of each CPU hold the top 20 of all. */
		TRY(query_run(store_reader_source(reader), &query, &answer, err));
		for (size_t i = 0; i < answer->rows.count; i++)
			if (answer->rows.items[i].depth == 2 &&
			    answer->rows.items[i].label != LABEL_OTHER)
				times[count++] = (int64_t)*answer_values(answer, i);
		answer_drop(&answer);
		qsort(times, count, sizeof(*times), compare_descending);

		printf("%" PRId64, clock_read_ns(CLOCK_MONOTONIC) - start_ns);
		for (size_t i = 0; i < MIN(count, TOP); i++)
			printf(" %" PRId64, times[i]);
		putchar('\n');
		fflush(stdout);
	}
	return 0;
}

int main(int argc, char **argv)
{
	struct error err = {.text = "usage: uniform write|csv|query STORE [SLICES]"};
	size_t count = argc > 3 ? strtoull(argv[3], NULL, 10) : 0;
	int rc = -EINVAL;

	if (count && strcmp(argv[1], "write") == 0)
		rc = write_store(argv[2], count, &err);
	else if (count && strcmp(argv[1], "csv") == 0)
		rc = print_csv(count);
	else if (argc == 3 && strcmp(argv[1], "query") == 0)
		rc = answer_queries(argv[2], &err);
	if (rc < 0)
		fprintf(stderr, "uniform: %s\n", err.text);
	return rc < 0;
}
