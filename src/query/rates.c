/* A counter's min, max and percentiles are those of its rate, taken window by window. */
#include "query/range.h"
#include "query/tally.h"

/* Windows are read this many at a time, which bounds memory. */
enum { WINDOWS_AT_ONCE = 256, MOST_WINDOWS = 1 << 24 };

struct rates {
	struct tally *tally;
	edge_vector edges;
	VECTOR(uint32_t) steps; /* By window. */
	cover_vector covers;
	struct coverage coverage; /* By window. */
	keyed_vector amounts;	  /* Keyed by window and slot. */
	VECTOR(uint128_t) sums;	  /* By slot, in one window. */
	VECTOR(uint32_t) touched;
};

static void rates_free(struct rates *rates)
{
	vector_free(&rates->edges);
	vector_free(&rates->steps);
	vector_free(&rates->covers);
	coverage_free(&rates->coverage);
	vector_free(&rates->amounts);
	vector_free(&rates->sums);
	vector_free(&rates->touched);
}

int64_t rate_window_ns(const cover_vector *covers, struct span range, int64_t step_ns)
{
	int64_t window_ns = 0, length_ns = span_length(range);

	VECTOR_EACH(cover, covers)
		window_ns = MAX(window_ns, cover->resolution_ns);
	if (window_ns)
		return window_ns;

	/* Exact data has no ticks: a second, or the power of ten that fits ten times in a step. */
	int64_t period_ns = step_ns ? MIN(step_ns, length_ns) : length_ns;
	for (window_ns = 1; window_ns < NS_PER_S; window_ns *= 10)
		if (window_ns * 100 > period_ns && length_ns / window_ns < MOST_WINDOWS)
			break;
	return window_ns;
}

static int take_amounts(void *context, const struct parts *parts, struct error *err)
{
	struct rates *rates = context;
	uint32_t steps[PARTS_AT_ONCE] = {0};

	if (vector_reserve(&rates->amounts, rates->amounts.count + parts->count) < 0)
		return error_memory(err);
	for (size_t i = 0; i < parts->count; i++)
		steps[i] = rates->steps.items[parts->step[i]];
	TRY(tally_place(rates->tally, parts, steps, err));
	for (size_t i = 0; i < parts->count; i++)
		rates->amounts.items[rates->amounts.count++] = (struct keyed){
			(uint64_t)parts->step[i] << 32 | rates->tally->found[i], parts->amount[i]};
	return 0;
}

static int observe_window(struct rates *rates, size_t window)
{
	struct tally *tally = rates->tally;

	VECTOR_EACH(slot, &rates->touched) {
		int64_t covered_ns =
			coverage_ns(&rates->coverage, window, slots_host(tally->slots, *slot));
		double rate =
			(double)rates->sums.items[*slot] * NS_PER_S / (double)MAX(covered_ns, 1);
		TRY(spread_add(&tally->spread, *slot, (struct extremes){rate, rate, covered_ns}));
		rates->sums.items[*slot] = 0;
	}
	rates->touched.count = 0;
	return 0;
}

static int observe(struct rates *rates)
{
	const struct slots *slots = rates->tally->slots;

	TRY(sort_keyed(rates->amounts.items, rates->amounts.count));
	TRY(vector_extend(&rates->sums, slots_count(slots)));
	for (size_t i = 0; i < rates->amounts.count; i++) {
		struct keyed amount = rates->amounts.items[i];
		for (uint32_t slot = amount.key; amount.value; slot = slots_parent(slots, slot)) {
			if (!rates->sums.items[slot])
				TRY(vector_push(&rates->touched, slot));
			rates->sums.items[slot] += amount.value;
			if (slots_is_total(slots, slot))
				break;
		}
		if (i + 1 == rates->amounts.count ||
		    rates->amounts.items[i + 1].key >> 32 != amount.key >> 32)
			TRY(observe_window(rates, amount.key >> 32));
	}
	rates->amounts.count = 0;

	/* The time that the rates are weighted by is the sum of the windows' own. */
	struct coverage *total = &rates->tally->coverage;
	bool stepped = slots->steps > 1;
	for (size_t window = 0; window < rates->steps.count; window++)
		TRY(coverage_add(total, stepped ? rates->steps.items[window] : 0, 0,
				 coverage_ns(&rates->coverage, window, 0)));
	VECTOR_EACH(covered, &rates->coverage.hosts)
		TRY(coverage_add(total, stepped ? rates->steps.items[covered->step] : 0,
				 covered->host, covered->ns));
	return 0;
}

static struct grid windows(const struct rates *rates)
{
	return (struct grid){rates->edges.items, rates->steps.count};
}

/* A recording's first and last ticks may be very short. Their rates are noise, so they join a
 * neighbour. */
static int merge_short_windows(struct rates *rates)
{
	int64_t least_ns = rates->tally->metric->window_ns / 2, previous_ns = 0;
	size_t kept = 0, count = rates->steps.count;

	TRY(coverage_measure(&rates->coverage, &rates->covers, windows(rates)));
	for (size_t i = 0; i < count; i++) {
		int64_t covered_ns = coverage_ns(&rates->coverage, i, 0);
		if (previous_ns && covered_ns && MIN(previous_ns, covered_ns) < least_ns &&
		    rates->steps.items[i] == rates->steps.items[kept - 1]) {
			previous_ns += covered_ns;
			continue;
		}
		rates->edges.items[kept] = rates->edges.items[i];
		rates->steps.items[kept++] = rates->steps.items[i];
		previous_ns = covered_ns;
	}
	rates->edges.items[kept] = rates->edges.items[count];
	rates->steps.count = kept;
	return kept == count ? 0
			     : coverage_measure(&rates->coverage, &rates->covers, windows(rates));
}

/* Lays the next windows from `*at_ns` on. Each lies in one step, and ticks' are on their beat. */
static int lay_windows(struct rates *rates, int64_t *at_ns, bool ticked)
{
	struct grid grid = rates->tally->grid;
	int64_t window_ns = rates->tally->metric->window_ns, end_ns = grid.edges[grid.steps];

	rates->edges.count = rates->steps.count = 0;
	TRY(vector_push(&rates->edges, *at_ns));
	/* The range's last window must not be alone, since it may be short. */
	while (*at_ns < end_ns &&
	       (rates->steps.count < WINDOWS_AT_ONCE || end_ns - *at_ns <= window_ns)) {
		size_t step = grid_step(grid, *at_ns);
		int64_t anchor_ns = ticked ? 0 : grid.edges[step];
		int64_t next_ns =
			anchor_ns + (floor_div(*at_ns - anchor_ns, window_ns) + 1) * window_ns;
		*at_ns = MIN(next_ns, grid.edges[step + 1]);
		TRY(vector_push(&rates->edges, *at_ns));
		TRY(vector_push(&rates->steps, step));
	}
	return 0;
}

int tally_read_rates(struct tally *tally, struct error *err)
{
	CLEANUP(rates_free) struct rates rates = {.tally = tally};
	int64_t at_ns = tally->grid.edges[0];
	bool ticked = false;

	VECTOR_EACH(cover, tally->covers)
		ticked |= cover->resolution_ns != 0;
	/* Going cover by cover skips gaps, however long. */
	VECTOR_EACH(cover, tally->covers) {
		struct span anchor = cover_anchor(cover);
		for (at_ns = MAX(at_ns, anchor.start_ns); at_ns < anchor.end_ns;) {
			struct span span = {at_ns};
			if (lay_windows(&rates, &at_ns, ticked) < 0)
				return error_memory(err);
			span.end_ns = at_ns;
			TRY(covers_read(tally->scan, span, &rates.covers, err));
			if (merge_short_windows(&rates) < 0)
				return error_memory(err);
			TRY(tally->scan->ops->totals(tally->scan, windows(&rates),
						     (struct part_consumer){take_amounts, &rates},
						     err));
			if (observe(&rates) < 0)
				return error_memory(err);
		}
	}
	return 0;
}
