#include "query/notes.h"

static int add(struct answer *answer, const char *text)
{
	return text && intern_add(&answer->notes, text, strlen(text)) >= 0 ? 0 : -ENOMEM;
}

#define NOTE(answer, ...) add(answer, arena_printf(&(answer)->arena, __VA_ARGS__))

int notes_copy(struct answer *answer, const struct intern *notes)
{
	VECTOR_EACH(note, &notes->list)
		TRY(add(answer, note->bytes));
	return 0;
}

static int explain_no_data(struct answer *answer, const struct range *range,
			   const struct parsed_query *query)
{
	int decimals = range->wall ? 3 : 9;

	if (span_empty(range->data))
		return NOTE(answer, query->filters.count
					    ? "there is no data, or no host passes the filters"
					    : "there is no data yet");
	if (span_empty(range->asked))
		return NOTE(answer, "the range is empty: --since and --until are the same time");
	if (!range->has_metrics)
		return 0;
	return NOTE(answer, "no data in this range: it lies between '%s' and '%s'",
		    instant_local_text(range->data.start_ns, range->wall, decimals).text,
		    instant_local_text(range->data.end_ns, range->wall, decimals).text);
}

static int explain_metric(struct answer *answer, const struct range *range,
			  const struct answer_metric *metric)
{
	const char *name = metric->def->name;

	if (!metric->covered_ns &&
	    (answer->covered_ns || (!range->has_metrics && !span_empty(range->data))))
		return NOTE(answer, "%s is unknown: this data does not have it", name);
	if (metric->covered_ns < answer->covered_ns)
		return NOTE(answer, "%s covers only %s of the %s", name,
			    duration_text(metric->covered_ns).text,
			    duration_text(answer->covered_ns).text);
	return 0;
}

int notes_explain(struct answer *answer, const struct range *range,
		  const struct parsed_query *query)
{
	for (size_t i = 0; i < answer->metric_count; i++)
		TRY(explain_metric(answer, range, &answer->metrics[i]));
	if (!answer->covered_ns)
		return explain_no_data(answer, range, query);

	if (answer->step_ns && answer->step_ns < answer->resolution_ns)
		TRY(NOTE(answer,
			 "the step is shorter than the data's ticks of %s, each of which counts in "
			 "the "
			 "step that holds its start",
			 duration_text(answer->resolution_ns).text));
	if (answer->lost_events)
		TRY(NOTE(answer, "at least %llu event%s lost in this range",
			 (unsigned long long)answer->lost_events,
			 answer->lost_events == 1 ? " was" : "s were"));
	if (query->filters.count && answer->groups.depth && answer->groups.trie.nodes.count <= 1)
		TRY(NOTE(answer, "nothing in this range passes the filters"));
	return 0;
}
