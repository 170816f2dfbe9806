#include <stdio.h>

#include "cli/commands.h"
#include "cli/listing.h"
#include "recorder/recorder.h"
#include "render/screen.h"

static const struct record_column columns[] = {
	{.key = "probe", .title = "PROBE"},
	{.key = "state", .title = "STATE"},
	{.key = "metrics", .title = "METRICS", .fit = FIT_WRAP},
	{.key = "sees"},
	{.key = "misses"},
	{.key = "reason"},
	{.key = "remedy"},
};

static const char *const state_names[] = {
	[PROBE_OFF] = "not needed",
	[PROBE_WORKS] = "available",
	[PROBE_FELL_BACK] = "partial",
	[PROBE_FAILED] = "missing",
};

static const char *remedy_for(struct arena *arena, const struct probe *probe,
			      const struct probe_outcome *outcome)
{
	if (outcome->status == -EPERM && geteuid() != 0)
		return "Type `sudo totup record`, or give it CAP_BPF and CAP_PERFMON. `totup run "
		       "-- "
		       "COMMAND` measures one command without either";
	if (outcome->status == -EMEDIUMTYPE)
		return "Unset TOTUP_SYSROOT, or mount the host's /proc below it";
	return arena_printf(arena, "It needs %s", probe->needs) ?: probe->needs;
}

static int add_probe(struct cli_listing *listing, const struct probe *probe,
		     const struct probe_outcome *outcome, struct error *err)
{
	const char *misses = probe_misses(probe, outcome);
	struct field fields[COUNT_OF(columns)] = {
		{probe->name},
		{state_names[outcome->state]},
		{probe->metrics},
		{probe->sees},
		{misses},
		{misses ? outcome->reason.text : NULL},
		{misses ? remedy_for(&listing->arena, probe, outcome) : NULL},
	};

	return cli_listing_add(listing, fields, COUNT_OF(fields), err);
}

static int advise(struct arena *arena, const struct recorder *recorder, struct error *err)
{
	bool complete = true;

	for (unsigned i = 0; probe_table[i].name; i++) {
		const struct probe_outcome *outcome = &recorder->outcomes[i];
		const char *blind_spot = recorder_blind_spot(recorder, i, arena);
		if (!blind_spot)
			continue;
		complete = false;
		putchar('\n');
		if (screen_paragraph(stdout,
				     arena_printf(arena, "The recorder %s. %s.", blind_spot,
						  remedy_for(arena, &probe_table[i], outcome))) < 0)
			return error_memory(err);
	}
	if (complete)
		puts("\n`totup record` can see all of this.");
	return 0;
}

static int run(const struct command *command, int argc, char **argv, struct error *err)
{
	static const struct option options[] = {{"format", required_argument, NULL, 'f'}, {0}};
	CLEANUP(cli_listing_free) struct cli_listing listing = {0};

	for (int option; (option = cli_next_option(command, argc, argv, "", options, err));)
		TRY(option < 0 ? option : format_parse(optarg, &listing.format, err));
	if (optind < argc)
		return error_usage(err, "`totup doctor` takes no operand, but got '%s'",
				   argv[optind]);

	CLEANUP(recorder_release) struct recorder recorder;
	TRY(recorder_init(&recorder, &(struct origin){.role = ROLE_RECORDER}, err));
	int rc = recorder_watch_host(&recorder, ~0U, &(struct error){0});
	for (unsigned i = 0; probe_table[i].name; i++)
		TRY(add_probe(&listing, &probe_table[i], &recorder.outcomes[i], err));
	TRY(cli_listing_print(&listing, columns, COUNT_OF(columns), err));
	if (listing.format == FORMAT_TABLE)
		TRY(advise(&listing.arena, &recorder, err));
	return rc < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command command_doctor = {
	.name = "doctor",
	.summary = "Say what can be recorded here, and how to get the rest",
	.help = "Usage: totup doctor [OPTION]...\n"
		"\n"
		"Tries each of the recorder's probes as this user, and records nothing. Exits\n"
		"with 1 only if none of them works.\n"
		"\n"
		"  --format F   table (the default), json or csv\n",
	.run = run,
};
