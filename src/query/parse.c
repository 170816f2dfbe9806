#include "query/parse.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>

#include "base/text.h"

/* A name as it is defined: in lower case, without spaces around it. NULL if memory ran out. */
static char *plain_name(struct arena *arena, const char *text, size_t length)
{
	for (; length && isspace((unsigned char)*text); length--)
		text++;
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	char *name = arena_copy(arena, text, length);
	for (char *at = name; at && *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return name;
}

/* Splits a list of names at its commas, and gives their number. */
static int split_names(struct arena *arena, const char *list, const char *what, const char **names,
		       int most, struct error *err)
{
	int count = 0;

	for (const char *at = list; at && *at; at += *at == ',') {
		size_t length = strcspn(at, ",");
		const char *name = plain_name(arena, at, length);
		at += length;
		if (!name)
			return error_memory(err);
		if (!*name)
			continue;
		for (int i = 0; i < count; i++)
			if (strcmp(names[i], name) == 0)
				return error_usage(err, "the %s '%s' is named twice", what, name);
		if (count == most)
			return error_usage(err, "a query takes at most %d %ss", most, what);
		names[count++] = name;
	}
	return count;
}

static int parse_aggregate(struct arena *arena, const char *text, struct aggregate *out,
			   struct error *err)
{
	static const char *const names[] = {
		[AGGREGATE_SUM] = "sum", [AGGREGATE_RATE] = "rate", [AGGREGATE_AVG] = "avg",
		[AGGREGATE_MIN] = "min", [AGGREGATE_MAX] = "max",
	};
	const char *name = plain_name(arena, text, strlen(text));

	if (!name)
		return error_memory(err);
	*out = (struct aggregate){.name = name};
	for (; out->kind < COUNT_OF(names); out->kind++)
		if (strcmp(name, names[out->kind]) == 0)
			return 0;

	char *end = NULL;
	bool plain = name[0] == 'p' && isdigit((unsigned char)name[1]) &&
		     !name[1 + strspn(name + 1, "0123456789.")];
	double percent = plain ? strtod(name + 1, &end) : NAN;
	if (!plain || *end || percent > 100)
		return error_usage(err,
				   "unknown aggregate '%s': use sum, rate, avg, min, max, or a "
				   "percentile such as p50, p99 or p99.9",
				   text);
	out->millionths = (uint32_t)(percent * 10000 + 0.5);
	return 0;
}

static int unknown_metric(const struct schema *schema, const char *name, struct error *err)
{
	struct suggestion suggestion = {.typed = name};

	for (unsigned i = 0; i < schema->metric_count; i++)
		suggestion_offer(&suggestion, schema->metrics[i].name);
	if (suggestion.best)
		return error_usage(
			err, "unknown metric '%s': did you mean %s? `totup metrics` lists them",
			name, suggestion.best);
	return error_usage(err, "unknown metric '%s': `totup metrics` lists them, such as cpu.time",
			   name);
}

static int parse_metric(const struct schema *schema, const char *name, const char *aggregate,
			struct answer *answer, struct error *err)
{
	int index = schema_find_metric(schema, name);
	if (index < 0)
		return unknown_metric(schema, name, err);

	struct answer_metric *metric = &answer->metrics[answer->metric_count++];
	const struct metric_def *def = metric->def = &schema->metrics[index];
	TRY(parse_aggregate(&answer->arena,
			    aggregate
				    ?: def->type == TYPE_GAUGE ? "avg"
							       : "sum",
			    &metric->aggregate, err));
	enum aggregate_kind kind = metric->aggregate.kind;
	if (def->type == TYPE_GAUGE && kind == AGGREGATE_RATE)
		return error_usage(err,
				   "%s is a gauge, which has no rate: use --agg avg, min, max, a "
				   "percentile, or sum for its integral over time",
				   name);

	bool mean_adds_up = def->type != TYPE_HISTOGRAM && !(def->flags & METRIC_SENSOR);
	metric->per_second =
		kind == AGGREGATE_RATE || (def->type == TYPE_COUNTER && kind != AGGREGATE_SUM);
	metric->unit_seconds = def->type == TYPE_GAUGE && kind == AGGREGATE_SUM;
	metric->adds_up = !(def->flags & METRIC_NO_TOTAL) &&
			  (kind <= AGGREGATE_RATE || (kind == AGGREGATE_AVG && mean_adds_up));
	return 0;
}

static int check_dimension(const struct schema *schema, const struct answer *answer,
			   const char *name, struct dimension_path *out, struct error *err)
{
	for (size_t i = 0; i < answer->metric_count; i++) {
		const struct metric_def *metric = answer->metrics[i].def;
		int rc = schema_resolve(schema, metric, name, out);
		if (rc == 0)
			continue;

		char known[512];
		schema_list_dimensions(schema, metric, known, sizeof(known));
		if (rc == -EDOM)
			return error_usage(err, "%s has no dimension '%s'; it has %s", metric->name,
					   name, known);
		struct suggestion suggestion = {.typed = name};
		for (unsigned j = 0; j < schema->dimension_count; j++)
			if (schema_resolve(schema, metric, schema->dimensions[j].name, out) == 0)
				suggestion_offer(&suggestion, schema->dimensions[j].name);
		if (suggestion.best)
			return error_usage(err,
					   "unknown dimension '%s': did you mean %s? %s has %s",
					   name, suggestion.best, metric->name, known);
		return error_usage(err, "unknown dimension '%s': %s has %s", name, metric->name,
				   known);
	}
	return 0;
}

static int parse_filter(const struct schema *schema, const char *text, struct parsed_query *out,
			struct answer *answer, struct error *err)
{
	const char *equals = strchr(text, '=');
	struct dimension_path path = {0};

	if (!equals || equals == text)
		return error_usage(
			err,
			"cannot read --where '%s': type DIMENSION=GLOB or DIMENSION!=GLOB, "
			"as in --where 'command=cc*'",
			text);
	struct filter filter = {.glob = equals + 1, .negated = equals[-1] == '!'};
	/* In "cpu = 0" the space belongs to neither side. */
	const char *name_end = equals - filter.negated;
	if (name_end > text && name_end[-1] == ' ')
		filter.glob += strspn(filter.glob, " ");
	filter.dimension = plain_name(&answer->arena, text, name_end - text);
	if (!filter.dimension)
		return error_memory(err);
	TRY(check_dimension(schema, answer, filter.dimension, &path, err));
	if (path.def && path.def->form == FORM_IDENTITY &&
	    fnmatch("*]#[0-9]*", filter.glob, 0) == 0)
		return error_usage(
			err,
			"cannot filter by '%s': the number after # holds for one answer only; "
			"leave it out, and choose with --since, --until or --where host=NAME",
			filter.glob);
	if (out->filters.count == SCAN_MAX_FILTERS)
		return error_usage(err, "a query takes at most %d filters", SCAN_MAX_FILTERS);
	return vector_push(&out->filters, filter) < 0 ? error_memory(err) : 0;
}

static int parse_bound(const char *option, const char *text, int64_t now_ns, struct bound *out,
		       struct error *err)
{
	int rc = text ? instant_parse(text, now_ns, &out->instant, err) : 0;

	out->given = text;
	return rc < 0 ? error_wrap(err, rc, "%s", option) : 0;
}

int query_parse(const struct schema *schema, const struct query *query, struct parsed_query *out,
		struct answer *answer, struct error *err)
{
	struct groups *groups = &answer->groups;
	const char *names[QUERY_MAX_METRICS];

	int count =
		split_names(&answer->arena, query->metrics, "metric", names, COUNT_OF(names), err);
	TRY(count);
	if (!count)
		return error_usage(err, "name a metric, as in `totup query cpu.time --by command`; "
					"`totup metrics` lists them");
	for (int i = 0; i < count; i++)
		TRY(parse_metric(schema, names[i], query->aggregate, answer, err));

	TRY(count = split_names(&answer->arena, query->by, "dimension", groups->dimensions,
				SCAN_MAX_DIMENSIONS, err));
	for (groups->depth = 0; groups->depth < (size_t)count; groups->depth++) {
		struct dimension_path path = {0};
		TRY(check_dimension(schema, answer, groups->dimensions[groups->depth], &path, err));
		groups->labels[groups->depth].def = path.def;
	}
	for (size_t i = 0; i < query->where_count; i++)
		TRY(parse_filter(schema, query->where[i], out, answer, err));

	out->now_ns = query->now_ns ?: clock_read_ns(CLOCK_REALTIME);
	TRY(parse_bound("--since", query->since, out->now_ns, &out->since, err));
	TRY(parse_bound("--until", query->until, out->now_ns, &out->until, err));
	if (query->step && duration_parse(query->step, &answer->step_ns, err) < 0)
		return error_wrap(err, -EINVAL, "--step");
	if (query->step && !answer->step_ns)
		return error_usage(err, "--step must be longer than zero, as in --step 1s");
	return 0;
}

void parsed_query_free(struct parsed_query *parsed)
{
	vector_free(&parsed->filters);
}
