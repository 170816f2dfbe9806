/* Rows are written as they come, since a tree of json-c objects takes ten times the time and
 * memory. */
#include <inttypes.h>

#include "render/amount.h"
#include "render/flat.h"
#include "render/quote.h"
#include "render/render.h"

static void write_number(FILE *out, const char *lead, const char *key, long double value,
			 bool fractional)
{
	struct short_text text = exact_text(value, fractional);

	fprintf(out, "%s\"%s\": %s", lead, key, *text.text ? text.text : "null");
}

static void write_span(FILE *out, struct span span, bool wall)
{
	fprintf(out, "{\"since\": \"%s\", \"until\": \"%s\"}",
		instant_text(span.start_ns, wall).text, instant_text(span.end_ns, wall).text);
}

static void write_metric(FILE *out, const struct answer_metric *metric)
{
	fprintf(out, "\n      \"%s\": {\"aggregate\": \"%s\", \"unit\": \"%s%s\"",
		metric->def->name, metric->aggregate.name, unit_name(metric->def->unit),
		metric->per_second     ? "/s"
		: metric->unit_seconds ? "*s"
				       : "");
	write_number(out, ", ", "covered_ns", metric->covered_ns, false);
	if (metric->def->type == TYPE_COUNTER)
		write_number(out, ", ", "unattributed", metric->unattributed, false);
	if (metric->window_ns)
		write_number(out, ", ", "window_ns", metric->window_ns, false);
	fputc('}', out);
}

static int write_coverage(FILE *out, const struct answer *answer, struct arena *arena)
{
	fprintf(out,
		"{\n    \"covered_ns\": %" PRId64 ",\n    \"resolution_ns\": %" PRId64
		",\n    \"runs_only\": %s,\n    \"lost_events\": %" PRIu64 ",\n    \"gaps\": [",
		answer->covered_ns, answer->resolution_ns, answer->runs_only ? "true" : "false",
		answer->lost_events);
	VECTOR_EACH(gap, &answer->gaps) {
		fputs(gap == answer->gaps.items ? "" : ", ", out);
		write_span(out, *gap, answer->wall);
	}
	fputs("],\n    \"metrics\": {", out);
	for (size_t i = 0; i < answer->metric_count; i++) {
		fputs(i ? "," : "", out);
		write_metric(out, &answer->metrics[i]);
	}
	fputs("\n    },\n    \"notes\": [", out);
	VECTOR_EACH(note, &answer->notes.list) {
		const char *text = quote_json(arena, note->bytes);
		if (!text)
			return -ENOMEM;
		fprintf(out, "%s%s", note == answer->notes.list.items ? "" : ", ", text);
	}
	fputs("]\n  }", out);
	return 0;
}

int render_json_rows(FILE *out, struct answer *answer)
{
	CLEANUP(arena_free) struct arena arena = {0};
	struct flat_syntax syntax = {.quote = quote_json,
				     .unknown = "null",
				     .instant_quote = "\"",
				     .between_records = ",",
				     .after_record = "}"};
	const char *names[FLAT_MAX_FIELDS];

	for (size_t i = 0, count = flat_names(answer, names); i < count; i++)
		if (!(syntax.leads[i] =
			      arena_printf(&arena, "%s\"%s\": ", i ? ", " : "\n    {", names[i])))
			return -ENOMEM;
	fputc('[', out);
	TRY(flat_write(out, answer, &syntax));
	fputs("\n  ]", out);
	return 0;
}

int render_json(FILE *out, struct answer *answer)
{
	CLEANUP(arena_free) struct arena arena = {0};

	fputs("{\n  \"range\": ", out);
	write_span(out, answer->range, answer->wall);
	fputs(",\n  \"total\": {", out);
	for (size_t i = 0; i < answer->metric_count; i++)
		write_number(out, i ? ", " : "", answer->metrics[i].def->name, answer->totals[i],
			     metric_is_fractional(&answer->metrics[i]));
	fputs("},\n  \"coverage\": ", out);
	TRY(write_coverage(out, answer, &arena));
	fputs(",\n  \"rows\": ", out);
	TRY(render_json_rows(out, answer));
	fputs("\n}\n", out);
	return 0;
}
