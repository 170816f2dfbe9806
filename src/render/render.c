#include "render/render.h"

#include <strings.h>

#include "render/amount.h"

int format_parse(const char *text, enum format *out, struct error *err)
{
	static const char *const names[] = {
		[FORMAT_TABLE] = "table", [FORMAT_JSON] = "json", [FORMAT_CSV] = "csv"};

	for (*out = 0; *out < COUNT_OF(names); ++*out)
		if (strcasecmp(text, names[*out]) == 0)
			return 0;
	return error_usage(err, "unknown format '%s': use table, json or csv", text);
}

void render_coverage(FILE *out, const struct answer *answer)
{
	if (!answer->covered_ns)
		return;

	int decimals = decimals_for(span_length(answer->range) / 100);
	struct short_text since =
		instant_local_text(answer->range.start_ns, answer->wall, decimals);
	struct short_text until = instant_local_text(answer->range.end_ns, answer->wall, decimals);
	size_t date = answer->wall ? strcspn(until.text, " ") + 1 : 0;
	fprintf(out, "%s to %s: %s covered", since.text,
		until.text + (strncmp(since.text, until.text, date) == 0 ? date : 0),
		duration_text(answer->covered_ns).text);
	if (answer->runs_only)
		fputs(" (runs only)", out);
	if (answer->gaps.count)
		fprintf(out, ", %s in %zu gap%s",
			duration_text(span_length(answer->range) - answer->covered_ns).text,
			answer->gaps.count, answer->gaps.count == 1 ? "" : "s");
	if (answer->resolution_ns)
		fprintf(out, ", by ticks of %s", round_duration_text(answer->resolution_ns).text);
	else
		fputs(", exact", out);
	for (size_t i = 0; i < answer->metric_count; i++) {
		if (answer->metrics[i].window_ns) {
			fprintf(out, "; rates per %s",
				round_duration_text(answer->metrics[i].window_ns).text);
			break;
		}
	}
	fputc('\n', out);
}

int render_answer(FILE *out, enum format format, struct answer *answer, struct error *err)
{
	int rc = format == FORMAT_JSON	? render_json(out, answer)
		 : format == FORMAT_CSV ? render_csv(out, answer)
					: render_tree(out, answer, true);

	if (format == FORMAT_TABLE && answer->covered_ns) {
		fputc('\n', out);
		render_coverage(out, answer);
	}
	return rc < 0 ? error_memory(err) : 0;
}
