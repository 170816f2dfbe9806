#include "query/notes.h"

#include <math.h>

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
	bool within = !span_empty(span_clip(range->asked, range->data));
	return NOTE(answer, "no data %s '%s' and '%s'; the data runs from '%s' to '%s'",
		    within ? "starts between" : "between",
		    instant_local_text(answer->range.start_ns, range->wall, decimals).text,
		    instant_local_text(answer->range.end_ns, range->wall, decimals).text,
		    instant_local_text(range->data.start_ns, range->wall, decimals).text,
		    instant_local_text(range->data.end_ns, range->wall, decimals).text);
}

static int explain_no_match(struct answer *answer, const struct parsed_query *query)
{
	const char *hint = "";

	for (size_t i = 0; i < answer->metric_count; i++)
		if (!isnan(answer->totals[i]) &&
		    (answer->totals[i] != 0 || !answer->metrics[i].adds_up))
			return 0;
	VECTOR_EACH(filter, &query->filters) {
		if (filter->glob[0] == '=')
			hint = ": type one = only";
		else if (strchr(filter->glob, ','))
			hint = ": give --where once for each alternative";
	}
	return answer->groups.trie.nodes.count > 1
		       ? 0
		       : NOTE(answer, "no usage in this range passes the filters%s", hint);
}

static int explain_time(struct answer *answer, const struct range *range)
{
	if (answer->step_ns && answer->step_ns < answer->resolution_ns)
		TRY(NOTE(answer,
			 "the step is shorter than the data's ticks of up to %s, each of which "
			 "counts in the "
			 "step that holds its start",
			 duration_text(answer->resolution_ns).text));
	if (answer->covered_ns > span_length(answer->range) - answer_gaps_ns(answer))
		TRY(NOTE(
			answer,
			"the wall clock went back in this range, so some of its times came twice"));
	VECTOR_EACH(gap, &answer->gaps)
		if (!span_empty(span_clip(*gap, range->omitted)))
			return NOTE(answer, "a tick that another stream saw a part of is left out, "
					    "lest it count twice; the rest of it is a gap");
	return 0;
}

static int explain_unknown_labels(struct answer *answer)
{
	for (size_t i = 0; i < answer->groups.depth && answer->rows.count > 1; i++) {
		bool unknown = false, known = false;
		VECTOR_EACH(row, &answer->rows) {
			unknown |= row->depth == i + 1 && row->label == LABEL_UNKNOWN;
			known |= row->depth == i + 1 && row->label > LABEL_UNKNOWN;
		}
		if (unknown && !known)
			TRY(NOTE(answer, "%s is unknown: this data does not have it",
				 answer->groups.dimensions[i]));
	}
	return 0;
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

	TRY(explain_time(answer, range));
	TRY(explain_unknown_labels(answer));
	if (answer->lost_events)
		TRY(NOTE(answer, "at least %llu event%s lost in this range",
			 (unsigned long long)answer->lost_events,
			 answer->lost_events == 1 ? " was" : "s were"));
	return query->filters.count ? explain_no_match(answer, query) : 0;
}
