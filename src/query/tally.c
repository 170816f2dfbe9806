#include "query/tally.h"

#include <math.h>

/* A source's numbers for members are odd. */
enum { SEVERAL_MEMBERS = 2 };

static void add_member(uint64_t *into, uint64_t member)
{
	if (member)
		*into = !*into || *into == member ? member : SEVERAL_MEMBERS;
}

int tally_place(struct tally *tally, const struct parts *parts, const uint32_t *steps,
		struct error *err)
{
	TRY(slots_find(tally->slots, steps, parts->group, parts->count, tally->found, err));
	if (!(tally->metric->def->flags & METRIC_NO_TOTAL))
		return 0;
	if (vector_extend(&tally->members, slots_count(tally->slots)) < 0)
		return error_memory(err);
	for (size_t i = 0; i < parts->count; i++)
		add_member(&tally->members.items[tally->found[i]], parts->member[i]);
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

static int take_sums(void *context, const struct parts *parts, struct error *err)
{
	struct tally *tally = context;

	TRY(tally_place(tally, parts, parts->step, err));
	if (extend_sums(tally) < 0)
		return error_memory(err);
	int128_t *sums = tally->sums.items;
	if (!has_weights(tally)) {
		for (size_t i = 0; i < parts->count; i++)
			add_sum(&sums[tally->found[i]], parts->amount[i]);
		return 0;
	}
	for (size_t i = 0; i < parts->count; i++) {
		add_sum(&sums[tally->found[i]], parts->cell[i].sum);
		tally->weights.items[tally->found[i]] += parts->cell[i].weight;
	}
	return 0;
}

static int take_samples(void *context, const struct parts *parts, struct error *err)
{
	struct tally *tally = context;

	TRY(tally_place(tally, parts, parts->step, err));
	for (size_t i = 0; i < parts->count; i++) {
		const struct cell *cell = &parts->cell[i];
		struct extremes samples = {(double)cell->min, (double)cell->max, cell->weight};
		for (uint32_t slot = tally->found[i];; slot = slots_parent(tally->slots, slot)) {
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

static int add_up_sums(struct tally *tally)
{
	const struct trie_node *nodes = tally->slots->trie->nodes.items;
	size_t first = tally->slots->first_total + tally->slots->steps,
	       count = slots_count(tally->slots);

	TRY(extend_sums(tally));
	int128_t *sums = tally->sums.items;
	for (size_t slot = count; slot-- > first;)
		add_sum(&sums[nodes[slot].parent], sums[slot]);
	for (size_t slot = has_weights(tally) ? count : 0; slot-- > first;)
		tally->weights.items[nodes[slot].parent] += tally->weights.items[slot];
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

static int add_up_members(struct tally *tally)
{
	const struct slots *slots = tally->slots;

	TRY(vector_extend(&tally->members, slots_count(slots)));
	for (size_t slot = slots_count(slots) - 1; !slots_is_total(slots, slot); slot--)
		add_member(&tally->members.items[slots_parent(slots, slot)],
			   tally->members.items[slot]);
	return 0;
}

static int finish(struct tally *tally)
{
	size_t count = slots_count(tally->slots);

	if (tally->metric->def->flags & METRIC_NO_TOTAL)
		TRY(add_up_members(tally));
	if (!needs_spread(tally->metric))
		return add_up_sums(tally);
	TRY(add_idle_time(tally));
	TRY(vector_extend(&tally->spread_values, count));
	return spread_read(&tally->spread, tally->spread_values.items, count);
}

int tally_finish(struct tally *tally, struct error *err)
{
	return finish(tally) < 0 ? error_memory(err) : 0;
}

static long double value_of_sum(const struct answer_metric *metric, int128_t exact, uint64_t weight,
				int64_t covered_ns)
{
	/* The short conversion is one instruction. */
	long double sum =
		exact == (int64_t)exact ? (long double)(int64_t)exact : (long double)exact;

	if (!covered_ns)
		return NAN;
	if (metric->per_second)
		return sum * NS_PER_S / covered_ns;
	if (metric->def->type != TYPE_GAUGE && metric->aggregate.kind == AGGREGATE_SUM)
		return sum;
	if (!weight)
		return NAN;
	if (metric->unit_seconds)
		return sum / NS_PER_S;
	return metric->adds_up ? sum / covered_ns : sum / weight;
}

long double tally_value(const struct tally *tally, uint32_t slot)
{
	if (tally->members.count && tally->members.items[slot] == SEVERAL_MEMBERS)
		return NAN;
	if (tally->spread_values.count)
		return tally->spread_values.items[slot];
	return value_of_sum(tally->metric, tally->sums.items[slot],
			    has_weights(tally) ? tally->weights.items[slot] : 0,
			    slots_covered_ns(tally->slots, slot, &tally->coverage));
}

long double tally_value_of_all(const struct tally *tally, uint32_t parent,
			       const struct keyed *slots, size_t count)
{
	int128_t sum = 0;
	uint64_t weight = 0;

	if (!tally->metric->adds_up)
		return NAN;
	for (size_t i = 0; i < count; i++)
		add_sum(&sum, tally->sums.items[slots[i].value]);
	for (size_t i = 0; has_weights(tally) && i < count; i++)
		weight += tally->weights.items[slots[i].value];
	return value_of_sum(tally->metric, sum, weight,
			    slots_covered_ns(tally->slots, parent, &tally->coverage));
}

void tally_rank(const struct tally *tally, struct keyed *slots, size_t count)
{
	/* Where siblings share a divisor, a counter's sums are in the order of its values. */
	bool by_sum = !has_weights(tally) && tally->metric->adds_up && !tally->slots->host_depth;

	for (size_t i = 0; by_sum && i < count; i++) {
		uint128_t sum = tally->sums.items[slots[i].value];
		slots[i].key = sum >> 64 ? 0 : ~(uint64_t)sum;
	}
	for (size_t i = 0; !by_sum && i < count; i++) {
		double value = (double)tally_value(tally, slots[i].value);
		slots[i].key = isnan(value) ? UINT64_MAX : ~sort_key_real(value + 0.0);
	}
}

void tally_free(struct tally *tally)
{
	coverage_free(&tally->coverage);
	vector_free(&tally->sums);
	vector_free(&tally->weights);
	spread_free(&tally->spread);
	vector_free(&tally->members);
	vector_free(&tally->spread_values);
}
