#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/run_report.h"
#include "store/writer.h"

struct settings {
	struct task_request request;
	char default_id[64];
	const char *store;
	bool no_store;
	const char *output;
	enum format format;
};

/* Where the run's stream goes. The report is read back from it. */
struct destination {
	char *path;
	bool temporary;
	struct store_writer *writer; /* NULL if no store could be opened. */
};

static int set_id(const char **id, const char *option, struct error *err)
{
	enum { MAX_ID_BYTES = 255 };

	*id = optarg;
	if (!*optarg || strlen(optarg) > MAX_ID_BYTES)
		return error_usage(err, "%s takes an id of 1 to %d bytes", option, MAX_ID_BYTES);
	return 0;
}

static int set_option(struct settings *settings, int option, struct error *err)
{
	switch (option) {
	case 't':
		return set_id(&settings->request.id, "--task", err);
	case 'j':
		return set_id(&settings->request.job, "--job", err);
	case 'f':
		return format_parse(optarg, &settings->format, err);
	case 'n':
		settings->no_store = true;
		break;
	case 'o':
		settings->output = optarg;
		break;
	case 's':
		settings->store = optarg;
	}
	return 0;
}

static int parse(const struct command *command, int argc, char **argv, struct settings *settings,
		 struct error *err)
{
	static const struct option options[] = {
		{"task", required_argument, NULL, 't'},
		{"job", required_argument, NULL, 'j'},
		{"no-store", no_argument, NULL, 'n'},
		{"output", required_argument, NULL, 'o'},
		{"format", required_argument, NULL, 'f'},
		{"store", required_argument, NULL, 's'},
		{0},
	};

	for (int option; (option = cli_next_option(command, argc, argv, "+o:", options, err));)
		TRY(option < 0 ? option : set_option(settings, option, err));
	if (settings->store && settings->no_store)
		return error_usage(err, "give either --store or --no-store");
	if (optind == argc)
		return error_usage(err, "name a command to measure, as in `totup run -- make -j8`");

	settings->request.argv = argv + optind;
	if (!settings->request.id) {
		snprintf(settings->default_id, sizeof(settings->default_id), "%.40s-%08x",
			 basename(argv[optind]), arc4random());
		settings->request.id = settings->default_id;
	}
	return 0;
}

/* Keeps the store's files off the numbers of closed standard streams, which stay so at exec. */
static void hold_standard_descriptors(void)
{
	int fd;

	while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
		;
	fd_close(&fd);
}

static void destination_close(struct destination *destination)
{
	store_writer_drop(&destination->writer);
	if (destination->temporary)
		file_remove_tree(destination->path);
	free(destination->path);
	*destination = (struct destination){0};
}

static int open_store(struct destination *destination, const char *given, struct error *err)
{
	TRY(cli_store_to_write(given, &destination->path, err));
	return store_writer_open_live(destination->path, NULL, &destination->writer, err);
}

static int open_temporary_store(struct destination *destination, struct error *err)
{
	const char *folder = getenv("TMPDIR");
	char *path;

	if (!folder || !*folder)
		folder = "/tmp";
	if (asprintf(&path, "%s/totup-run-XXXXXX", folder) < 0)
		return error_memory(err);
	destination->path = path;
	if (!mkdtemp(path))
		return error_system(err, "cannot make a folder in %s", folder);
	destination->temporary = true;
	return store_writer_open_live(path, NULL, &destination->writer, err);
}

static void destination_open(struct destination *destination, const struct settings *settings)
{
	struct error err;

	if (!settings->no_store) {
		if (open_store(destination, settings->store, &err) == 0)
			return;
		cli_say("this run will not be stored: %s", err.text);
		destination_close(destination);
	}
	if (open_temporary_store(destination, &err) < 0)
		cli_say("the report will have only totals: %s", err.text);
}

static void say_what_went_wrong(const char *name, const struct task_result *result)
{
	int cause = result->outcome.exec_error;

	if (*result->problem.text)
		cli_say("%s: %s",
			result->method == METHOD_SAMPLED ? "sampled instead of using BPF"
							 : "could measure only totals",
			result->problem.text);
	if (result->lost_events)
		cli_say("%" PRIu64 " events were lost, so the breakdown is incomplete",
			result->lost_events);
	if (cause == ENOENT && !strchr(name, '/'))
		cli_say("%s: command not found", name);
	else if (cause)
		cli_say("%s: %s", name, strerror(cause));
}

static int measure(struct settings *settings, FILE *out, struct error *err)
{
	CLEANUP(destination_close) struct destination destination = {0};
	struct task_result result;
	struct run_report report = {.request = &settings->request, .result = &result};

	destination_open(&destination, settings);
	if (destination.writer)
		settings->request.sink = store_writer_sink(destination.writer);
	TRY(task_run(&settings->request, &result, err));
	say_what_went_wrong(settings->request.argv[0], &result);

	/* From here on, a failure must not replace the command's status. */
	if (destination.writer && store_writer_finish(destination.writer, err) < 0) {
		cli_say("this run was not stored in full: %s", err->text);
	} else if (destination.writer && result.method != METHOD_WAIT) {
		report.store = destination.path;
		report.stream = store_writer_id(destination.writer);
		report.stored = !destination.temporary;
	}
	/* A shell, too, has no more to say about a command that did not start. */
	bool silent = result.outcome.exec_error && settings->format == FORMAT_TABLE;
	if (!silent && run_report_write(&report, settings->format, out, err) < 0)
		cli_say("%s", err->text);
	return result.outcome.exit_code;
}

static int run(const struct command *command, int argc, char **argv, struct error *err)
{
	struct settings settings = {.request.job = "default"};
	TRY(parse(command, argc, argv, &settings, err));

	hold_standard_descriptors();
	/* A stream of its own is buffered, so reports of parallel runs do not mix line by line. */
	FILE *out = settings.output ? fopen(settings.output, "we")
				    : fdopen(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0), "w");
	if (!out)
		return error_system(err, "cannot write the report to %s",
				    settings.output ?: "standard error");
	int status = measure(&settings, out, err);
	if (fclose(out) != 0)
		cli_say("cannot write the report: %s", strerror(errno));
	return status;
}

const struct command command_run = {
	.name = "run",
	.summary = "Run a command, and report the CPU time of all that it starts",
	.help = "Usage: totup run [OPTION]... [--] COMMAND [ARGUMENT]...\n"
		"\n"
		"Runs the command, reports on standard error, and exits as the command did. "
		"Totals\n"
		"are exact. The breakdown is exact for root, and sampled for other users.\n"
		"\n"
		"  --task ID          The run's value of the task dimension\n"
		"  --job ID           Its value of the job dimension\n"
		"  -o, --output FILE  Write the report to a file\n"
		"  --format F         table (default), json or csv\n"
		"  --store PATH       Where to keep the measurements, for `totup query`\n"
		"  --no-store         Keep nothing\n",
	.run = run,
};
