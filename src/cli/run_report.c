#include "cli/run_report.h"

#include <inttypes.h>

#include "base/text.h"
#include "render/amount.h"
#include "render/quote.h"
#include "store/reader.h"

enum { TABLE_TOP = 12 };

static const char metrics[] = "cpu.time,cpu.wait";

struct writing {
	const struct run_report *report;
	FILE *out;
	struct source *source; /* NULL if there are only totals. */
	struct arena *arena;
};

static int write_rows(const struct writing *writing, const struct query *query, enum format format,
		      struct error *err)
{
	CLEANUP(answer_drop) struct answer *answer = NULL;

	TRY(query_run(writing->source, query, &answer, err));
	int rc = format == FORMAT_JSON	? render_json_rows(writing->out, answer)
		 : format == FORMAT_CSV ? render_csv(writing->out, answer)
					: render_tree(writing->out, answer, false);
	return rc < 0 ? error_memory(err) : 0;
}

static int write_json_breakdown(const struct writing *writing, const char *by, struct error *err)
{
	fprintf(writing->out, ",\n  \"by_%s\": %s", by, writing->source ? "" : "null");
	if (!writing->source)
		return 0;
	return write_rows(writing, &(struct query){.metrics = metrics, .by = by}, FORMAT_JSON, err);
}

static int write_json(const struct writing *writing, struct error *err)
{
	static const char *const methods[] = {
		[METHOD_BPF] = "bpf", [METHOD_SAMPLED] = "sampled", [METHOD_WAIT] = "wait"};
	const struct task_result *result = writing->report->result;
	const char *id = quote_json(writing->arena, writing->report->request->id);
	const char *job = quote_json(writing->arena, writing->report->request->job);
	FILE *out = writing->out;

	if (!id || !job)
		return error_memory(err);
	fprintf(out, "{\n  \"id\": %s,\n  \"job\": %s,\n", id, job);
	fprintf(out, "  \"start_time\": \"%s\",\n", instant_text(result->start_time_ns, true).text);
	fprintf(out, "  \"last_update_time\": \"%s\",\n",
		instant_text(result->start_time_ns + result->wall_ns, true).text);
	fprintf(out, "  \"wall_ns\": %" PRId64 ",\n", result->wall_ns);
	fprintf(out, "  \"user_cpu_ns\": %" PRIu64 ",\n", result->total.user_ns);
	fprintf(out, "  \"kernel_cpu_ns\": %" PRIu64 ",\n", result->total.kernel_ns);
	fprintf(out, "  \"exit_code\": %d,\n", result->outcome.exit_code);
	fprintf(out, "  \"method\": \"%s\",\n", methods[result->method]);
	fprintf(out, "  \"left_running\": %s", result->outcome.left_running ? "true" : "false");
	TRY(write_json_breakdown(writing, "command", err));
	TRY(write_json_breakdown(writing, "cpu", err));
	fputs("\n}\n", out);
	return 0;
}

static int write_csv(const struct writing *writing, struct error *err)
{
	const struct query query = {.metrics = metrics, .by = "command,cpu"};

	if (writing->source)
		return write_rows(writing, &query, FORMAT_CSV, err);
	fprintf(writing->out, "%s,%s\n(unattributed),(unattributed),%" PRIu64 ",\n", query.by,
		metrics, writing->report->result->total.time_ns);
	return 0;
}

static const char *shown(const struct writing *writing, const char *name)
{
	return text_printable(writing->arena, name, false) ?: "?";
}

static void write_totals(const struct writing *writing)
{
	const struct task_result *result = writing->report->result;
	const struct outcome *outcome = &result->outcome;
	FILE *out = writing->out;

	fprintf(out, "%s: exit status %d",
		shown(writing, basename(writing->report->request->argv[0])), outcome->exit_code);
	if (outcome->signal)
		fprintf(out, " (%s)", strsignal(outcome->signal));
	fprintf(out, "\nwall %s   CPU %s (%s)   user %s   kernel %s\n",
		duration_text(result->wall_ns).text, duration_text(result->total.time_ns).text,
		percent_text((double)result->total.time_ns / result->wall_ns).text,
		duration_text(result->total.user_ns).text,
		duration_text(result->total.kernel_ns).text);
}

static void write_remarks(const struct writing *writing)
{
	const struct run_report *report = writing->report;
	const struct task_result *result = report->result;
	FILE *out = writing->out;
	bool sampled = writing->source && result->method == METHOD_SAMPLED;

	if (sampled || result->outcome.left_running || report->stored)
		fputc('\n', out);
	if (sampled)
		fprintf(out, "The totals are exact and the rows are sampled%s.\n",
			geteuid() == 0 ? "" : "; as root, the rows are exact too");
	if (result->outcome.left_running)
		fprintf(out, "Some descendants are still running, and are %s.\n",
			result->method == METHOD_WAIT ? "not counted" : "counted up to now");
	if (report->stored)
		fprintf(out, "Stored as task %s in %s\n", shown(writing, report->request->id),
			shown(writing, report->store));
}

static int write_table(const struct writing *writing, struct error *err)
{
	static const char *const dimensions[] = {"command", "cpu"};
	/* Samples give only a lower bound for the wait. */
	bool exact = writing->report->result->method == METHOD_BPF;
	struct query query = {.metrics = exact ? metrics : "cpu.time", .top = TABLE_TOP};

	write_totals(writing);
	for (size_t i = 0; writing->source && i < COUNT_OF(dimensions); i++) {
		fputc('\n', writing->out);
		query.by = dimensions[i];
		TRY(write_rows(writing, &query, FORMAT_TABLE, err));
	}
	write_remarks(writing);
	return 0;
}

int run_report_write(const struct run_report *report, enum format format, FILE *out,
		     struct error *err)
{
	CLEANUP(arena_free) struct arena arena = {0};
	CLEANUP(store_reader_drop) struct store_reader *reader = NULL;
	struct writing writing = {.report = report, .out = out, .arena = &arena};
	int rc = 0;

	/* If the stream cannot be read back, the totals are still worth having. */
	if (report->store && (rc = store_reader_new(&reader, err)) == 0 &&
	    (rc = store_reader_add(reader, report->store, report->stream, err)) == 0)
		writing.source = store_reader_source(reader);
	TRY(format == FORMAT_JSON  ? write_json(&writing, err)
	    : format == FORMAT_CSV ? write_csv(&writing, err)
				   : write_table(&writing, err));
	return rc;
}
