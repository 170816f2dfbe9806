#include "query/tally.h"

#include <math.h>

/* A source's numbers for members are odd. */
enum {
	SEVERAL_MEMBERS = 2
};

static void add_member(uint64_t *into, uint64_t member)
{
	if (member)
		*into = !*into || *into == member ? member : SEVERAL_MEMBERS;
}

int tally_place(struct tally *tally, const struct part *parts, size_t count, struct error *err)
{
	if (vector_reserve(&tally->found, count) < 0)
		return error_memory(err);
	TRY(slots_find(tally->slots, parts, count, tally->found.items, err));
	if (!(tally->metric->def->flags & METRIC_NO_TOTAL))
		return 0;
	if (vector_extend(&tally->members, slots_count(tally->slots)) < 0)
		return error_memory(err);
	for (size_t i = 0; i < count; i++)
		add_member(&tally->members.items[tally->found.items[i]], parts[i].member);
	return 0;
}

static bool has_weights(const struct tally *tally)
{
	return tally->metric->def->type != TYPE_COUNTER;
}

static int extend_sums(struct tally *tally)
{
	/* The groups are sized for what is to come, which spares growing step by step. */
	TRY(vector_reserve(&tally->sums, tally->slots->trie->nodes.capacity));
	TRY(vector_extend(&tally->sums, slots_count(tally->slots)));
	return vector_extend(&tally->weights, has_weights(tally) ? slots_count(tally->slots) : 0);
}

static void add_sum(int128_t *into, int128_t sum)
{
	*into = (int128_t)((uint128_t)*into + sum);
}

static int take_sums(void *context, const struct part *parts, size_t count, struct error *err)
{
	struct tally *tally = context;

	TRY(tally_place(tally, parts, count, err));
	if (extend_sums(tally) < 0)
		return error_memory(err);
	for (size_t i = 0; i < count; i++)
		add_sum(&tally->sums.items[tally->found.items[i]], parts[i].cell.sum);
	for (size_t i = 0; has_weights(tally) && i < count; i++)
		tally->weights.items[tally->found.items[i]] += parts[i].cell.weight;
	return 0;
}

static int take_samples(void *context, const struct part *parts, size_t count, struct error *err)
{
	struct tally *tally = context;

	TRY(tally_place(tally, parts, count, err));
	for (size_t i = 0; i < count; i++) {
		const struct cell *cell = &parts[i].cell;
		struct extremes samples = {(double)cell->min, (double)cell->max, cell->weight};
		for (uint32_t slot = tally->found.items[i];;
		     slot = slots_parent(tally->slots, slot)) {
			if (spread_add(&tally->spread, slot, samples) < 0)
				return error_memory(err);
			if (slots_is_total(tally->slots, slot))
				break;
		}
	}
	return 0;
}

/* Whether sums cannot give the aggregate. */
static bool needs_spread(const struct answer_metric *metric)
{
	/* A group of sensors is known while any of them is, which only their levels tell. */
	bool sensors = (metric->def->flags & (METRIC_SENSOR | METRIC_NO_TOTAL)) == METRIC_SENSOR;

	return metric->aggregate.kind > AGGREGATE_AVG ||
	       (metric->aggregate.kind == AGGREGATE_AVG && metric->def->type == TYPE_GAUGE &&
		sensors);
}

int tally_read(struct tally *tally, struct error *err)
{
	const struct answer_metric *metric = tally->metric;
	int64_t ends[] = {tally->grid.edges[0], tally->grid.edges[tally->grid.steps]};
	struct grid grid = tally->slots->steps > 1 ? tally->grid : (struct grid){ends, 1};

	tally->spread.aggregate = metric->aggregate;
	if (needs_spread(metric) && metric->def->type == TYPE_COUNTER)
		return tally_read_rates(tally, err);
	if (coverage_measure(&tally->coverage, tally->covers, grid) < 0)
		return error_memory(err);
	if (needs_spread(metric) && metric->def->type == TYPE_GAUGE)
		return tally_read_levels(tally, err);
	struct part_consumer consumer = {needs_spread(metric) ? take_samples : take_sums, tally};
	return tally->scan->ops->totals(tally->scan, grid, consumer, err);
}

static long double to_real(int128_t sum)
{
	/* The short conversion is one instruction. */
	return sum == (int64_t)sum ? (long double)(int64_t)sum : (long double)sum;
}

static long double value_of_sum(const struct tally *tally, uint32_t slot)
{
	const struct answer_metric *metric = tally->metric;
	long double sum = to_real(tally->sums.items[slot]);
	int64_t covered_ns = slots_covered_ns(tally->slots, slot, &tally->coverage);

	if (!covered_ns)
		return NAN;
	if (metric->per_second)
		return sum * NS_PER_S / covered_ns;
	if (metric->def->type != TYPE_GAUGE && metric->aggregate.kind == AGGREGATE_SUM)
		return sum;

	uint64_t weight = tally->weights.items[slot];
	if (!weight)
		return NAN;
	if (metric->unit_seconds)
		return sum / NS_PER_S;
	return metric->adds_up ? sum / covered_ns : sum / weight;
}

static int finish_sums(struct tally *tally)
{
	const struct slots *slots = tally->slots;

	TRY(extend_sums(tally));
	for (size_t slot = slots_count(slots) - 1; !slots_is_total(slots, slot); slot--) {
		add_sum(&tally->sums.items[slots_parent(slots, slot)], tally->sums.items[slot]);
		if (has_weights(tally))
			tally->weights.items[slots_parent(slots, slot)] +=
				tally->weights.items[slot];
	}
	for (size_t slot = 0; slot < slots_count(slots); slot++)
		tally->values.items[slot] = value_of_sum(tally, slot);
	return 0;
}

/* Covered time in which a group had nothing counts as zero, so that min <= avg <= max. */
static int add_idle_time(struct tally *tally)
{
	const struct metric_def *def = tally->metric->def;
	bool gauge = def->type == TYPE_GAUGE;

	if (def->type == TYPE_HISTOGRAM ||
	    (gauge && def->flags & (METRIC_SENSOR | METRIC_NO_TOTAL)))
		return 0;
	for (size_t slot = tally->slots->first_total; slot < slots_count(tally->slots); slot++) {
		uint64_t covered_ns = slots_covered_ns(tally->slots, slot, &tally->coverage);
		uint64_t busy_ns = spread_weight(&tally->spread, slot);
		if (covered_ns > busy_ns && (busy_ns || !gauge))
			TRY(spread_add(&tally->spread, slot,
				       (struct extremes){.weight = covered_ns - busy_ns}));
	}
	return 0;
}

static int hide_mixed_groups(struct tally *tally)
{
	const struct slots *slots = tally->slots;

	TRY(vector_extend(&tally->members, slots_count(slots)));
	for (size_t slot = slots_count(slots); slot-- > slots->first_total;) {
		uint64_t member = tally->members.items[slot];
		if (member == SEVERAL_MEMBERS)
			tally->values.items[slot] = NAN;
		if (!slots_is_total(slots, slot))
			add_member(&tally->members.items[slots_parent(slots, slot)], member);
	}
	return 0;
}

static int finish(struct tally *tally)
{
	size_t count = slots_count(tally->slots);

	TRY(vector_reserve(&tally->values, count));
	if (needs_spread(tally->metric)) {
		TRY(add_idle_time(tally));
		TRY(spread_read(&tally->spread, tally->values.items, count));
	} else {
		TRY(finish_sums(tally));
	}
	return tally->metric->def->flags & METRIC_NO_TOTAL ? hide_mixed_groups(tally) : 0;
}

int tally_finish(struct tally *tally, struct error *err)
{
	return finish(tally) < 0 ? error_memory(err) : 0;
}

void tally_free(struct tally *tally)
{
	coverage_free(&tally->coverage);
	vector_free(&tally->sums);
	vector_free(&tally->weights);
	spread_free(&tally->spread);
	vector_free(&tally->members);
	vector_free(&tally->found);
	vector_free(&tally->values);
}
