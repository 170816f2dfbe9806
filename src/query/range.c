#include "query/range.h"

static int64_t distance(struct span span, int64_t time_ns)
{
	return MAX(MAX(span.start_ns - time_ns, time_ns - span.end_ns), 0);
}

/* Takes the clock on which the instant is nearest to data. Seconds since 1970 work too. */
static int place_own_time(const stretch_vector *stretches, int64_t own_ns, int64_t *out_ns,
			  struct error *err)
{
	int64_t nearest = INT64_MAX;

	*out_ns = own_ns;
	VECTOR_EACH(stretch, stretches) {
		int64_t readings[] = {time_shift(own_ns, stretch->wall_offset_ns), own_ns};
		for (size_t i = 0; i < COUNT_OF(readings); i++) {
			int64_t away = distance(stretch->span, readings[i]);
			if (!away && !nearest && llabs(readings[i] - *out_ns) > NS_PER_S)
				return error_usage(
					err,
					"%s is on more than one clock in this data: give a wall "
					"time such as '%s', or choose one with --where host=NAME",
					instant_text(own_ns, false).text,
					instant_local_text(readings[i], true, 0).text);
			if (away < nearest) {
				nearest = away;
				*out_ns = readings[i];
			}
		}
	}
	return 0;
}

struct placing {
	const stretch_vector *stretches;
	struct span data;
	int64_t now_ns; /* For traces, their end. */
	bool wall;
};

/* `after_ns` is the range's start when this is its end, else NULL. */
static int place(const struct placing *placing, struct instant instant, const int64_t *after_ns,
		 int64_t *out_ns, struct error *err)
{
	*out_ns = instant.ns;
	if (instant.base == INSTANT_OWN_CLOCK)
		return place_own_time(placing->stretches, instant.ns, out_ns, err);
	if (instant.base == INSTANT_FROM_NOW)
		*out_ns = time_shift(placing->now_ns, instant.ns);
	else if (instant.base == INSTANT_FROM_START)
		*out_ns = time_shift(placing->data.start_ns, instant.ns);
	else if (!placing->wall)
		return error_usage(
			err,
			"this data has no wall clock: give a time such as +1.5s from its "
			"start, -2s from its end, or %s on its own clock",
			instant_text(placing->data.start_ns, false).text);
	if (instant.base != INSTANT_TIME_OF_DAY)
		return 0;

	/* An end is on the day of the start if it can be. Otherwise it is the last such time. */
	if (after_ns) {
		TRY(time_of_day_on(instant.ns, *after_ns, 0, out_ns, err));
		if (*out_ns >= *after_ns)
			return 0;
	}
	TRY(time_of_day_on(instant.ns, placing->now_ns, 0, out_ns, err));
	return *out_ns <= placing->now_ns
		       ? 0
		       : time_of_day_on(instant.ns, placing->now_ns, -1, out_ns, err);
}

/* Data without a wall clock decides only where no other is near. */
static bool has_wall_clock(const stretch_vector *stretches, struct span span)
{
	bool any = !stretches->count, within = false, wall_within = false;

	VECTOR_EACH(stretch, stretches) {
		bool overlaps = !span_empty(span_clip(stretch->span, span));
		any |= stretch->has_wall_clock;
		within |= overlaps;
		wall_within |= overlaps && stretch->has_wall_clock;
	}
	return within ? wall_within : any;
}

int range_resolve(const struct parsed_query *query, const stretch_vector *stretches,
		  struct range *out, struct error *err)
{
	struct span all = {0}, with_metrics = {0};
	bool live = false;

	VECTOR_EACH(stretch, stretches) {
		all = span_hull(all, stretch->span);
		if (stretch->has_metric)
			with_metrics = span_hull(with_metrics, stretch->span);
		live |= stretch->role != ROLE_TRACE && stretch->has_wall_clock;
	}
	struct placing placing = {
		.stretches = stretches,
		.data = all,
		.now_ns = live || span_empty(all) ? query->now_ns : all.end_ns,
		.wall = has_wall_clock(stretches, ALL_TIME),
	};

	*out = (struct range){.asked = ALL_TIME, .has_metrics = !span_empty(with_metrics)};
	out->data = out->has_metrics ? with_metrics : all;
	struct span *asked = &out->asked;
	if (query->since.given)
		TRY(place(&placing, query->since.instant, NULL, &asked->start_ns, err));
	if (query->until.given)
		TRY(place(&placing, query->until.instant,
			  query->since.given ? &asked->start_ns : NULL, &asked->end_ns, err));
	out->wall = has_wall_clock(stretches, *asked);
	if (asked->start_ns > asked->end_ns) {
		int decimals = !out->wall || asked->start_ns - asked->end_ns < NS_PER_S ? 9 : 0;
		return error_usage(
			err, "the range is reversed: --since (%s) is after --until (%s); swap them",
			instant_local_text(asked->start_ns, out->wall, decimals).text,
			instant_local_text(asked->end_ns, out->wall, decimals).text);
	}
	return 0;
}

/* Steps count from a fixed --since, else from exact data's start, else from local midnight. */
static int64_t step_anchor(const struct parsed_query *query, struct span asked, struct span starts,
			   const struct answer *answer)
{
	int64_t midnight_ns = 0;
	struct error ignored;

	if (query->since.given &&
	    (query->since.instant.base != INSTANT_FROM_NOW || !answer->resolution_ns))
		return asked.start_ns;
	if (!answer->resolution_ns)
		return starts.start_ns;
	if (answer->wall)
		time_of_day_on(0, starts.start_ns, 0, &midnight_ns, &ignored);
	return midnight_ns;
}

int range_divide(const struct parsed_query *query, struct span asked, struct span starts,
		 struct answer *answer, edge_vector *out, struct error *err)
{
	int64_t step_ns = answer->step_ns, steps = 1;

	if (step_ns && !span_empty(starts)) {
		int64_t anchor_ns = step_anchor(query, asked, starts, answer);
		int64_t past_ns = (int64_t)(((int128_t)starts.start_ns - anchor_ns) % step_ns);
		answer->first_step_ns = starts.start_ns - (past_ns + step_ns) % step_ns;
		steps = (int64_t)MIN(
			((int128_t)starts.end_ns - 1 - answer->first_step_ns) / step_ns + 1,
			INT64_MAX);
	}
	if (steps > QUERY_MAX_STEPS)
		return error_usage(err,
				   "--step %s makes %lld steps of this range, and the limit is %d: "
				   "use a longer step, or --since and --until",
				   duration_text(step_ns).text, (long long)steps, QUERY_MAX_STEPS);

	if (vector_extend(out, steps + 1) < 0)
		return error_memory(err);
	out->items[0] = starts.start_ns;
	for (int64_t i = 1; i < steps; i++)
		out->items[i] = (int64_t)(answer->first_step_ns + (int128_t)i * step_ns);
	out->items[steps] = starts.end_ns;
	return 0;
}
