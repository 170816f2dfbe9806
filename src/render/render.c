#include "render/render.h"

#include <strings.h>

#include "render/amount.h"
#include "render/screen.h"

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
	char details[256], *at = details;
	int64_t window_ns = 0;

	if (!answer->covered_ns)
		return;
	at = stpcpy(stpcpy(at, duration_text(answer->covered_ns).text), " covered");
	if (answer->runs_only)
		at = stpcpy(at, " (runs only)");
	if (answer->gaps.count)
		at += sprintf(at, ", %s in %zu gap%s", duration_text(answer_gaps_ns(answer)).text,
			      answer->gaps.count, answer->gaps.count == 1 ? "" : "s");
	if (answer->resolution_ns)
		at += sprintf(at, ", by ticks of %s",
			      round_duration_text(answer->resolution_ns).text);
	else
		at = stpcpy(at, ", exact");
	for (size_t i = 0; i < answer->metric_count; i++)
		window_ns = MAX(window_ns, answer->metrics[i].window_ns);
	if (window_ns)
		sprintf(at, "; rates per %s", round_duration_text(window_ns).text);

	int decimals = decimals_for(MAX(span_length(answer->range) / 1000, answer->resolution_ns));
	struct short_text since =
		instant_local_text(answer->range.start_ns, answer->wall, decimals);
	struct short_text end = instant_local_text(answer->range.end_ns, answer->wall, decimals);
	size_t date = answer->wall ? strcspn(end.text, " ") + 1 : 0;
	size_t used = fprintf(out, "%s to %s:", since.text,
			      end.text + (strncmp(since.text, end.text, date) == 0 ? date : 0));
	fprintf(out, "%c%s\n", used + strlen(details) < screen_width(out) ? ' ' : '\n', details);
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
