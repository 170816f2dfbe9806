#include <math.h>

#include "query/arrange.h"
#include "query/notes.h"

struct reading {
	struct scan_request request;
	struct scan *scan;
	cover_vector covers;
};

/* The state of one query while it runs. */
struct run {
	struct source *source;
	const struct query *query;
	struct parsed_query parsed;
	struct range range;
	edge_vector edges;
	struct answer *answer;
	VECTOR(struct reading) readings; /* By metric. */
	VECTOR(struct tally) tallies;
	struct slots slots;
};

static void scan_close(struct scan **scan)
{
	if (*scan)
		(*scan)->ops->close(*scan);
}

static void end_pass(struct run *run)
{
	VECTOR_EACH(tally, &run->tallies)
		tally_free(tally);
	vector_free(&run->tallies);
	slots_free(&run->slots);
}

static void run_free(struct run *run)
{
	end_pass(run);
	VECTOR_EACH(reading, &run->readings) {
		scan_close(&reading->scan);
		vector_free(&reading->covers);
	}
	vector_free(&run->readings);
	vector_free(&run->edges);
	parsed_query_free(&run->parsed);
	answer_drop(&run->answer);
}

static int find_range(struct run *run, struct error *err)
{
	CLEANUP(vector_free) stretch_vector stretches = {0};

	if (vector_extend(&run->readings, run->answer->metric_count) < 0)
		return error_memory(err);
	for (size_t i = 0; i < run->readings.count; i++) {
		struct scan_request *request = &run->readings.items[i].request;
		*request = (struct scan_request){.metric = run->answer->metrics[i].def->name,
						 .filters = run->parsed.filters.items,
						 .filter_count = run->parsed.filters.count,
						 .groups = &run->answer->groups};
		TRY(run->source->ops->survey(run->source, request, &stretches, err));
	}
	TRY(range_resolve(&run->parsed, &stretches, &run->range, err));
	run->answer->wall = run->range.wall;
	return 0;
}

/* Opens the scans, and lays the steps over the time that they cover. */
static int open_scans(struct run *run, struct error *err)
{
	CLEANUP(vector_free) cover_vector all = {0};
	struct answer *answer = run->answer;
	struct span starts = {0};

	VECTOR_EACH(reading, &run->readings) {
		reading->request.range = run->range.asked;
		TRY(run->source->ops->open(run->source, &reading->request, &reading->scan, err));
		run->range.omitted = span_hull(run->range.omitted, reading->scan->omitted);
		TRY(covers_read(reading->scan, run->range.asked, &reading->covers, err));
		answer->metrics[reading - run->readings.items].covered_ns =
			covers_total_ns(&reading->covers);
		if (vector_reserve(&all, all.count + reading->covers.count) < 0)
			return error_memory(err);
		VECTOR_EACH(cover, &reading->covers) {
			all.items[all.count++] = *cover;
			starts = span_hull(starts, cover_anchor(cover));
		}
	}
	if (covers_sort(&all) < 0 || coverage_describe(&all, run->range.omitted, answer) < 0)
		return error_memory(err);
	if (!answer->covered_ns) {
		struct span asked = run->range.asked, data = run->range.data;
		answer->range.start_ns =
			run->parsed.since.given ? asked.start_ns : MIN(data.start_ns, asked.end_ns);
		answer->range.end_ns =
			run->parsed.until.given ? asked.end_ns : MAX(data.end_ns, asked.start_ns);
	}
	return range_divide(&run->parsed, run->range.asked, starts, answer, &run->edges, err);
}

static int run_pass(struct run *run, struct error *err)
{
	if (vector_extend(&run->tallies, run->readings.count) < 0)
		return error_memory(err);
	for (size_t i = 0; i < run->readings.count; i++) {
		struct reading *reading = &run->readings.items[i];
		run->tallies.items[i] =
			(struct tally){.metric = &run->answer->metrics[i],
				       .scan = reading->scan,
				       .covers = &reading->covers,
				       .slots = &run->slots,
				       .grid = {run->edges.items, run->edges.count - 1}};
		TRY(tally_read(&run->tallies.items[i], err));
	}
	VECTOR_EACH(tally, &run->tallies)
		TRY(tally_finish(tally, err));
	return 0;
}

static int read_whole_range(struct run *run, struct error *err)
{
	struct answer *answer = run->answer;

	for (size_t i = 0; i < answer->metric_count; i++) {
		struct answer_metric *metric = &answer->metrics[i];
		if (metric->def->type == TYPE_COUNTER && metric->aggregate.kind > AGGREGATE_AVG)
			metric->window_ns = rate_window_ns(&run->readings.items[i].covers,
							   answer->range, answer->step_ns);
	}
	TRY(slots_for_groups(&run->slots, &answer->groups, err));
	TRY(run_pass(run, err));
	for (size_t i = 0; i < answer->metric_count; i++) {
		struct answer_metric *metric = &answer->metrics[i];
		const struct tally *tally = &run->tallies.items[i];
		answer->totals[i] = tally_value(tally, 0);
		metric->unattributed = metric->def->type == TYPE_COUNTER && metric->covered_ns
					       ? (long double)tally->scan->unattributed
					       : NAN;
	}
	return arrange_labels(&answer->groups) < 0 ? error_memory(err) : 0;
}

/* Whether the first pass's rows can stand: not with steps, or if --top merged what does not add up.
 */
static bool needs_second_pass(const struct run *run)
{
	const struct answer *answer = run->answer;
	bool needed = answer->step_ns;

	for (size_t i = 0; answer->cut && i < answer->metric_count; i++)
		needed |= !answer->metrics[i].adds_up;
	return needed;
}

static int make_rows(struct run *run, struct error *err)
{
	struct answer *answer = run->answer;
	CLEANUP(mem_free) bool *shown = calloc(slots_count(&run->slots), sizeof(*shown));
	struct arrangement first = {&run->slots, run->tallies.items, run->query->top,
				    run->query->inner_top, shown};

	if (answer->step_ns && !answer->covered_ns)
		return 0;
	if (!shown || arrange_rows(&first, answer) < 0)
		return error_memory(err);
	if (!needs_second_pass(run))
		return 0;

	end_pass(run);
	TRY(slots_for_steps(&run->slots, &answer->groups, shown, run->edges.count - 1, err));
	TRY(run_pass(run, err));
	struct arrangement second = {.slots = &run->slots, .tallies = run->tallies.items};
	return arrange_rows(&second, answer) < 0 ? error_memory(err) : 0;
}

static int add_losses(void *context, const struct parts *parts, struct error *err)
{
	for (size_t i = 0; i < parts->count; i++)
		*(uint64_t *)context += parts->amount[i];
	return 0;
}

static void groups_free(struct groups *groups)
{
	for (size_t i = 0; i < groups->depth; i++)
		labels_free(&groups->labels[i]);
	trie_free(&groups->trie);
}

static int count_losses(struct run *run, struct error *err)
{
	const struct schema *schema = run->source->schema;
	const struct metric_def *metric = &schema->metrics[METRIC_LOST_EVENTS];
	CLEANUP(vector_free) VECTOR(struct filter) filters = {0};
	CLEANUP(groups_free) struct groups total = {0};
	struct dimension_path path;

	VECTOR_EACH(filter, &run->parsed.filters)
		if (schema_resolve(schema, metric, filter->dimension, &path) == 0 &&
		    vector_push(&filters, *filter) < 0)
			return error_memory(err);
	struct scan_request request = {metric->name, filters.items, filters.count, run->range.asked,
				       &total};
	CLEANUP(scan_close) struct scan *scan = NULL;
	TRY(run->source->ops->open(run->source, &request, &scan, err));
	int64_t ends[] = {request.range.start_ns, request.range.end_ns};
	return scan->ops->totals(scan, (struct grid){ends, 1},
				 (struct part_consumer){add_losses, &run->answer->lost_events},
				 err);
}

static int add_notes(struct run *run)
{
	TRY(notes_explain(run->answer, &run->range, &run->parsed));
	VECTOR_EACH(reading, &run->readings)
		TRY(notes_copy(run->answer, &reading->scan->notes));
	return notes_copy(run->answer, &run->source->warnings);
}

static int attempt(struct source *source, const struct query *query, struct answer **out,
		   struct error *err)
{
	CLEANUP(run_free) struct run run = {.source = source, .query = query};

	run.answer = calloc(1, sizeof(*run.answer));
	if (!run.answer)
		return error_memory(err);
	TRY(query_parse(source->schema, query, &run.parsed, run.answer, err));
	TRY(find_range(&run, err));
	TRY(open_scans(&run, err));
	TRY(read_whole_range(&run, err));
	TRY(make_rows(&run, err));
	TRY(count_losses(&run, err));
	if (add_notes(&run) < 0)
		return error_memory(err);
	*out = TAKE(run.answer);
	return 0;
}

int query_run(struct source *source, const struct query *query, struct answer **out,
	      struct error *err)
{
	int rc;

	do
		rc = attempt(source, query, out, err);
	while (rc == -EAGAIN);
	return rc;
}

void answer_drop(struct answer **pointer)
{
	struct answer *answer = TAKE(*pointer);

	if (!answer)
		return;
	groups_free(&answer->groups);
	vector_free(&answer->rows);
	vector_free(&answer->values);
	vector_free(&answer->gaps);
	intern_free(&answer->notes);
	arena_free(&answer->arena);
	free(answer);
}
