#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "base/timetext.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/traces.h"
#include "store/writer.h"

#define METER_DELAY_NS (300 * NS_PER_MS)
#define METER_PERIOD_NS (100 * NS_PER_MS)

struct meter {
	int64_t due_ns;
	bool shown;
};

static void meter_show(void *context, uint64_t done, uint64_t total)
{
	struct meter *meter = context;
	int64_t now_ns = clock_read_ns(CLOCK_MONOTONIC);

	if (now_ns < meter->due_ns)
		return;
	*meter = (struct meter){.due_ns = now_ns + METER_PERIOD_NS, .shown = true};
	if (total)
		fprintf(stderr, "\rImporting: %.0f%%\033[K", 100.0 * MIN(done, total) / total);
	else
		fprintf(stderr, "\rImporting: %.1f MB\033[K", done / 1e6);
}

static void meter_erase(const struct meter *meter)
{
	if (meter->shown)
		fputs("\r\033[K", stderr);
}

static int import_one(const struct import_request *request, const struct trace_place *place,
		      struct error *err)
{
	CLEANUP(store_writer_drop) struct store_writer *writer = NULL;
	struct meter meter = {.due_ns = clock_read_ns(CLOCK_MONOTONIC) + METER_DELAY_NS};
	struct import_options options = {
		.host = request->host,
		.pool = request->pool,
		.progress = isatty(STDERR_FILENO) ? meter_show : NULL,
		.context = &meter,
		.cancelled = &interrupt_signal,
	};
	struct import_outcome outcome;
	struct stream_id id;

	TRY(store_writer_open_batch(request->store, NULL, NULL, &writer, err));
	int status = import_trace(place, &options, store_writer_sink(writer), &outcome, err);
	meter_erase(&meter);
	TRY(status);
	memcpy(id.bytes, outcome.digest, sizeof(id.bytes));
	store_writer_set_id(writer, &id);
	TRY(status = store_has_batch(request->store, &id) ? 1 : store_writer_finish(writer, err));
	if (request->report)
		request->report(request, place->paths.items[0], &outcome, status == 1);
	return 0;
}

int cli_import(const struct import_request *request, const struct trace_places *places,
	       struct error *err)
{
	bool any = false;

	/* An LTTng session keeps traces of user space beside the kernel's. */
	VECTOR_EACH(place, &places->list) {
		int status = import_one(request, place, err);
		if (status < 0 && status != -ENODATA)
			return status;
		any |= status == 0;
	}
	return any ? 0 : -ENODATA;
}

static void print_metrics(uint64_t metrics)
{
	static struct schema schema;
	int column = printf("  metrics:");

	schema_init(&schema);
	for (unsigned metric = 0; metric < METRIC_BUILTIN_COUNT; metric++) {
		const char *name = schema.metrics[metric].name;
		if (!(metrics >> metric & 1) || metric == METRIC_LOST_EVENTS)
			continue;
		if (column + strlen(name) >= 80)
			column = printf("\n          ") - 1;
		column += printf(" %s", name);
	}
	puts(metrics == UINT64_C(1) << METRIC_LOST_EVENTS
		     ? " none, since it has no switches, system calls or block requests"
		     : "");
}

static void report(const struct import_request *request, const char *path,
		   const struct import_outcome *outcome, bool known)
{
	CLEANUP(arena_free) struct arena arena = {0};
	const struct trace_summary *summary = &outcome->summary;
	const struct origin *origin = &outcome->origin;

	printf("%s: %s %s\n",
	       text_printable(&arena, strcmp(path, "-") == 0 ? "standard input" : path, false)
		       ?: "",
	       known ? "already in" : "imported into",
	       text_printable(&arena, request->store, false) ?: "");
	if (!known) {
		printf("  %s, %u CPU%s", outcome->format, summary->cpus,
		       summary->cpus == 1 ? "" : "s");
		if (*origin->host)
			printf(" of %s", text_printable(&arena, origin->host, false) ?: "");
		printf(", %s from %s\n  %" PRIu64 " events used, %" PRIu64 " lost\n",
		       duration_text(summary->span.end_ns - summary->span.start_ns).text,
		       instant_local_text(summary->span.start_ns + origin->wall_offset_ns,
					  origin->has_wall_clock, 3)
			       .text,
		       summary->events, summary->lost);
		print_metrics(summary->metrics);
	}
	fflush(stdout);
	if (outcome->damage_count > 1)
		cli_say("%s (and damage in %u more places)", outcome->damage,
			outcome->damage_count - 1);
	else if (outcome->damage_count)
		cli_say("%s", outcome->damage);
}

static int import_path(const struct import_request *request, const char *path, struct error *err)
{
	CLEANUP(trace_places_free) struct trace_places places = {0};

	TRY(import_find(path, &places, err));
	DEFER_INTERRUPTS;
	return cli_import(request, &places, err);
}

static int run(const struct command *command, int argc, char **argv, struct error *err)
{
	static const struct option options[] = {
		{"store", required_argument, NULL, 's'},
		{"host", required_argument, NULL, 'H'},
		{"pool", required_argument, NULL, 'p'},
		{0},
	};
	struct import_request request = {.report = report};
	CLEANUP(mem_free) char *store = NULL;
	int failures = 0;

	for (int option; (option = cli_next_option(command, argc, argv, "", options, err));) {
		TRY(option);
		if (option != 's' && strlen(optarg) >= sizeof(((struct origin *)NULL)->host))
			return error_usage(err, "a host's or a pool's name has at most 255 bytes");
		*(option == 's'	  ? &request.store
		  : option == 'H' ? &request.host
				  : &request.pool) = optarg;
	}
	if (optind == argc)
		return error_usage(err, "name a trace to import, or - for standard input");
	TRY(cli_store_to_write(request.store, &store, err));
	request.store = store;

	for (int i = optind; i < argc; i++) {
		if (import_path(&request, argv[i], err) < 0) {
			cli_say("%s", err->text);
			failures++;
		}
	}
	return failures ? EXIT_FAILURE : 0;
}

const struct command command_import = {
	.name = "import",
	.summary = "Add kernel traces to a store",
	.help = "Usage: totup import [OPTION]... TRACE...\n"
		"\n"
		"Adds kernel traces to a store. A TRACE is a folder with CTF below it (LTTng, "
		"perf), a\n"
		"perf.data, trace.dat or Perfetto file, ftrace text, or - for standard input. The "
		"format\n"
		"is told by the content, and gzip and zstd are undone. Importing a trace again "
		"changes\n"
		"nothing. For one look at a trace, `totup query --trace TRACE` needs no store.\n"
		"\n"
		"  --store PATH   The store (default: $TOTUP_STORE, or your own)\n"
		"  --host NAME    The machine that was traced (default: what the trace says)\n"
		"  --pool NAME    The pool that it belongs to\n"
		"\n"
		"Example:\n"
		"  perf sched record -a sleep 5\n"
		"  totup import perf.data --store s\n"
		"  totup query cpu.time,cpu.wait --by process,cpu --store s\n",
	.run = run,
};
