#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>

#include "base/text.h"
#include "base/timetext.h"
#include "cli/commands.h"
#include "recorder/recorder.h"
#include "render/amount.h"
#include "store/writer.h"

#define SHORTEST_INTERVAL_NS (10 * NS_PER_MS)
#define LONGEST_INTERVAL_NS (3600 * NS_PER_S)

struct settings {
	struct origin origin;
	int64_t duration_ns; /* 0 for no end. */
	const char *store;
	unsigned probes; /* Bits by index in the probe table, as is the next. */
	unsigned without;
	bool with_argv;
	struct exclusions *exclusions;
};

static int set_option(struct settings *settings, int option, struct error *err)
{
	struct origin *origin = &settings->origin;

	switch (option) {
	case 'i':
		TRY(duration_parse(optarg, &origin->resolution_ns, err));
		if (origin->resolution_ns < SHORTEST_INTERVAL_NS ||
		    origin->resolution_ns > LONGEST_INTERVAL_NS)
			return error_usage(err, "--interval must be from 10ms to 1h");
		break;
	case 'd':
		TRY(duration_parse(optarg, &settings->duration_ns, err));
		if (settings->duration_ns <= 0)
			return error_usage(err, "--duration must be more than zero, as in 10s");
		break;
	case 'p':
		if (strlen(optarg) >= sizeof(origin->pool))
			return error_usage(err, "--pool takes a name of at most %zu bytes",
					   sizeof(origin->pool) - 1);
		snprintf(origin->pool, sizeof(origin->pool), "%s", optarg);
		break;
	case 'x':
		return exclusions_add(settings->exclusions, optarg, err);
	case 'F':
		return probe_table_select("files", &settings->without, err);
	case 'a':
		settings->with_argv = true;
		break;
	case 'o':
		return probe_table_select(optarg, &settings->probes, err);
	case 's':
		settings->store = optarg;
	}
	return 0;
}

static int parse(const struct command *command, int argc, char **argv, struct settings *settings,
		 struct error *err)
{
	static const struct option options[] = {
		{"interval", required_argument, NULL, 'i'},
		{"argv", no_argument, NULL, 'a'},
		{"duration", required_argument, NULL, 'd'},
		{"exclude-path", required_argument, NULL, 'x'},
		{"no-files", no_argument, NULL, 'F'},
		{"only", required_argument, NULL, 'o'},
		{"pool", required_argument, NULL, 'p'},
		{"store", required_argument, NULL, 's'},
		{0},
	};

	for (int option; (option = cli_next_option(command, argc, argv, "", options, err));)
		TRY(option < 0 ? option : set_option(settings, option, err));
	if (optind < argc)
		return error_usage(err,
				   "`totup record` watches the whole host: to measure one command, "
				   "type `totup run -- %s`",
				   argv[optind]);
	return 0;
}

/* A descriptor that becomes readable when it is time to stop. */
static int open_stop_signals(void)
{
	struct sigaction on_hangup;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	/* Under nohup, a hang-up is to be ignored. */
	if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

static void say_what_is_missing(const struct recorder *recorder)
{
	CLEANUP(arena_free) struct arena arena = {0};

	for (unsigned i = 0; probe_table[i].name; i++) {
		const char *blind_spot = recorder_blind_spot(recorder, i, &arena);
		if (blind_spot)
			cli_say("%s (`totup doctor` says more)", blind_spot);
	}
}

static void announce(const struct settings *settings, const char *store)
{
	CLEANUP(arena_free) struct arena arena = {0};

	fprintf(stderr, "recording every %s into %s, %s%s\n",
		round_duration_text(settings->origin.resolution_ns).text,
		text_printable(&arena, store, false) ?: "the store",
		settings->duration_ns ? "for " : "until interrupted",
		settings->duration_ns ? round_duration_text(settings->duration_ns).text : "");
}

static int record(struct recorder *recorder, const struct settings *settings, struct error *err)
{
	CLEANUP(fd_close) int stop = open_stop_signals();
	if (stop < 0)
		return error_system(err, "cannot wait for signals");
	TRY(recorder_watch_host(recorder, settings->probes & ~settings->without, err));

	CLEANUP(mem_free) char *store = NULL;
	CLEANUP(store_writer_drop) struct store_writer *writer = NULL;
	TRY(cli_store_to_write(settings->store, &store, err));
	TRY(store_writer_open_live(store, NULL, &writer, err));
	TRY(recorder_begin(recorder, store_writer_sink(writer), err));
	say_what_is_missing(recorder);
	announce(settings, store);

	int64_t end_ns =
		settings->duration_ns ? recorder->start_ns + settings->duration_ns : INT64_MAX;
	TRY(recorder_run(recorder, stop, end_ns, err));
	TRY(recorder_end(recorder, end_ns, NULL, err));
	return store_writer_finish(writer, err);
}

static int run(const struct command *command, int argc, char **argv, struct error *err)
{
	struct settings settings = {
		.origin = {.role = ROLE_RECORDER, .resolution_ns = NS_PER_S},
		.probes = ~0U,
	};
	CLEANUP(exclusions_free) struct exclusions exclusions = {0};
	settings.exclusions = &exclusions;
	TRY(parse(command, argc, argv, &settings, err));

	CLEANUP(recorder_release) struct recorder recorder;
	TRY(recorder_init(&recorder, &settings.origin, err));
	recorder.collection.exclusions = &exclusions;
	recorder.collection.identities.with_argv = settings.with_argv;
	return record(&recorder, &settings, err);
}

const struct command command_record = {
	.name = "record",
	.summary = "Record who uses what on this host, until interrupted",
	.help = "Usage: totup record [OPTION]...\n"
		"\n"
		"Records who uses the CPUs, memory, files, disks and network. As root it sees "
		"every\n"
		"process, however short its life; other users get what /proc and cgroups show.\n"
		"\n"
		"  --interval D   The length of a tick, from 10ms to 1h (default 1s)\n"
		"  --duration D   Stop after so long, instead of at SIGINT or SIGTERM\n"
		"  --only LIST    Use only these probes; `totup doctor` lists them\n"
		"  --argv         Keep command lines, secrets and all, as the dimension argv\n"
		"  --no-files     Leave out who reads and writes which file\n"
		"  --exclude-path GLOB\n"
		"                 Count these files and folders as (other); may be repeated\n"
		"  --pool NAME    The set of nodes that this host belongs to\n"
		"  --store PATH   Where to write (default $TOTUP_STORE, else " SYSTEM_STORE "\n"
		"                 for root and ~/.local/state/totup for others)\n",
	.run = run,
};
