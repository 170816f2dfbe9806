#include <ctype.h>

#include "cli/commands.h"
#include "cli/source.h"
#include "render/render.h"

/* A table without --top keeps this many rows at the first level, and this many under each. */
enum { TABLE_TOP = 20, TABLE_INNER_TOP = 10 };

enum {
	OPTION_BY = OPTION_OWN,
	OPTION_WHERE,
	OPTION_SINCE,
	OPTION_UNTIL,
	OPTION_AGG,
	OPTION_STEP,
	OPTION_TOP
};

struct request {
	struct query query;
	VECTOR(const char *) where;
	enum format format;
	bool top_given;
	struct cli_source source;
	struct arena arena;
};

static void request_free(struct request *request)
{
	vector_free(&request->where);
	cli_source_free(&request->source);
	arena_free(&request->arena);
}

/* A list may come in several words or options. */
static int extend_list(struct request *request, const char **list, const char *more,
		       struct error *err)
{
	*list = arena_printf(&request->arena, "%s,%s", *list ?: "", more);
	return *list ? 0 : error_memory(err);
}

static int take_top(struct request *request, const char *value, struct error *err)
{
	char *end;

	request->top_given = true;
	request->query.top = strtoul(value, &end, 10);
	if (strcasecmp(value, "all") == 0 ||
	    (isdigit((unsigned char)*value) && !*end && request->query.top))
		return 0;
	return error_usage(err, "cannot read --top '%s': give a number from 1, or 'all'", value);
}

static int take_option(struct request *request, int option, const char *value, struct error *err)
{
	struct query *query = &request->query;

	switch (option) {
	case OPTION_BY:
		return extend_list(request, &query->by, value, err);
	case OPTION_WHERE:
		return vector_push(&request->where, value) < 0 ? error_memory(err) : 0;
	case OPTION_SINCE:
		query->since = value;
		return 0;
	case OPTION_UNTIL:
		query->until = value;
		return 0;
	case OPTION_AGG:
		query->aggregate = value;
		return 0;
	case OPTION_STEP:
		query->step = value;
		return 0;
	case OPTION_TOP:
		return take_top(request, value, err);
	case OPTION_FORMAT:
		return format_parse(value, &request->format, err);
	default:
		return cli_source_option(&request->source, option, value, err);
	}
}

static int read_arguments(const struct command *command, int argc, char **argv,
			  struct request *request, struct error *err)
{
	static const struct option options[] = {
		{"by", required_argument, NULL, OPTION_BY},
		{"where", required_argument, NULL, OPTION_WHERE},
		{"since", required_argument, NULL, OPTION_SINCE},
		{"until", required_argument, NULL, OPTION_UNTIL},
		{"agg", required_argument, NULL, OPTION_AGG},
		{"step", required_argument, NULL, OPTION_STEP},
		{"top", required_argument, NULL, OPTION_TOP},
		{"format", required_argument, NULL, OPTION_FORMAT},
		SOURCE_OPTIONS,
		{0},
	};
	struct query *query = &request->query;

	for (int option; (option = cli_next_option(command, argc, argv, "", options, err));)
		TRY(option < 0 ? option : take_option(request, option, optarg, err));
	if (optind + 1 < argc)
		return error_usage(
			err,
			"unexpected '%s': join lists with commas and quote what has spaces, as in "
			"`totup query cpu.time,cpu.wait --by command,cpu --since '5m ago'`",
			argv[optind + 1]);
	query->metrics = argv[optind];
	query->where = request->where.items;
	query->where_count = request->where.count;
	if (request->format == FORMAT_TABLE && !request->top_given) {
		query->top = query->step ? TABLE_INNER_TOP : TABLE_TOP;
		query->inner_top = TABLE_INNER_TOP;
	}
	return 0;
}

/* Where there is no data to read, a mistake in the query is still the better thing to report. */
static int mistake_first(struct request *request, int failure, struct error *err)
{
	CLEANUP(answer_drop) struct answer *answer = NULL;
	struct error mistake;

	int rc = query_run(store_reader_source(request->source.reader), &request->query, &answer,
			   &mistake);
	if (rc == 0 || !mistake.usage)
		return failure;
	*err = mistake;
	return rc;
}

static int run(const struct command *command, int argc, char **argv, struct error *err)
{
	CLEANUP(request_free) struct request request = {0};
	CLEANUP(answer_drop) struct answer *answer = NULL;

	TRY(read_arguments(command, argc, argv, &request, err));
	int opened = cli_source_open(&request.source, false, err);
	if (opened < 0)
		return request.source.reader ? mistake_first(&request, opened, err) : opened;
	TRY(query_run(store_reader_source(request.source.reader), &request.query, &answer, err));

	TRY(render_answer(stdout, request.format, answer, err));
	cli_say_notes(&answer->notes);
	if (request.format == FORMAT_CSV && (answer->gaps.count || isatty(STDERR_FILENO)))
		render_coverage(stderr, answer);
	return 0;
}

const struct command command_query = {
	.name = "query",
	.summary = "Group what was used in any direction, over any range",
	.help = "Usage: totup query METRIC[,METRIC] [OPTION]...\n"
		"\n"
		"  totup query cpu.time,cpu.wait --by command,cpu --since -5m\n"
		"  totup query cpu.time --by process --where 'command=cc*' --step 1s --format csv\n"
		"\n"
		"  --by DIM[,DIM]    Group by these dimensions, outermost first\n"
		"  --where DIM=GLOB  Keep what matches; DIM!=GLOB drops it. May be given many "
		"times\n"
		"  --since T         From T: -5m, '5m ago', yesterday, 13:03, '2027-01-02 13:03',\n"
		"                    RFC 3339, +1.5s from the data's start, or @SECONDS on its "
		"clock\n"
		"  --until T         Up to, but not including, T\n"
		"  --agg A           sum, rate, avg, min, max, or a percentile such as p99\n"
		"  --step D          One answer for each D, such as 100ms, 1s or 1h\n"
		"  --top N           Keep N rows under each parent (or 'all'); the rest is "
		"(other)\n"
		"  --format F        table (the default), json or csv\n" SOURCE_HELP "\n"
		"`totup metrics` lists the metrics and their dimensions.\n",
	.run = run,
};
