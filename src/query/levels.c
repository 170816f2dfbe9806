/* A gauge's min, max and percentiles come from replaying its changes in the order of time. */
#include "query/tally.h"

/* Time is read in pieces that aim at this many changes, which bounds memory. */
enum { CHANGES_AT_ONCE = 1 << 17, FIRST_PIECES = 256 };

struct held {
	int64_t level;
	uint32_t slot;
};

struct sum_of_levels {
	int128_t level;
	int64_t since_ns;
	size_t members;
};

struct sweep {
	struct tally *tally;
	VECTOR(struct held) held;
	keyed_vector changes; /* By time: twice an index into `held`, plus 1 for its end. */
	VECTOR(struct sum_of_levels) sums;
};

static void sweep_free(struct sweep *sweep)
{
	vector_free(&sweep->held);
	vector_free(&sweep->changes);
	vector_free(&sweep->sums);
}

static int take_levels(void *context, const struct parts *parts, struct error *err)
{
	struct sweep *sweep = context;
	size_t count = parts->count;

	TRY(tally_place(sweep->tally, parts, parts->step, err));
	if (vector_reserve(&sweep->held, sweep->held.count + count) < 0 ||
	    vector_reserve(&sweep->changes, sweep->changes.count + 2 * count) < 0)
		return error_memory(err);
	for (size_t i = 0; i < count; i++) {
		size_t index = sweep->held.count++;
		sweep->held.items[index] =
			(struct held){parts->cell[i].min, sweep->tally->found[i]};
		sweep->changes.items[sweep->changes.count++] =
			(struct keyed){sort_key_signed(parts->span[i].start_ns), 2 * index};
		sweep->changes.items[sweep->changes.count++] =
			(struct keyed){sort_key_signed(parts->span[i].end_ns), 2 * index + 1};
	}
	return 0;
}

static int replay(struct sweep *sweep)
{
	const struct slots *slots = sweep->tally->slots;

	TRY(sort_keyed(sweep->changes.items, sweep->changes.count));
	TRY(vector_extend(&sweep->sums, slots_count(slots)));
	VECTOR_EACH(change, &sweep->changes) {
		struct held held = sweep->held.items[change->value / 2];
		int64_t time_ns = (int64_t)sort_key_signed((int64_t)change->key);
		int sign = change->value % 2 ? -1 : 1;
		for (uint32_t slot = held.slot;; slot = slots_parent(slots, slot)) {
			struct sum_of_levels *sum = &sweep->sums.items[slot];
			if (sum->members && time_ns > sum->since_ns) {
				double level = (double)sum->level;
				TRY(spread_add(
					&sweep->tally->spread, slot,
					(struct extremes){level, level, time_ns - sum->since_ns}));
			}
			sum->level += (int128_t)sign * held.level;
			sum->members += sign;
			sum->since_ns = time_ns;
			if (slots_is_total(slots, slot))
				break;
		}
	}
	return 0;
}

int tally_read_levels(struct tally *tally, struct error *err)
{
	CLEANUP(sweep_free) struct sweep sweep = {.tally = tally};
	int64_t ends[] = {tally->grid.edges[0], tally->grid.edges[tally->grid.steps]};
	struct grid grid = tally->slots->steps > 1 ? tally->grid : (struct grid){ends, 1};
	int64_t covered_ns = 0, at_ns = ends[0], least_ns = 1;

	VECTOR_EACH(cover, tally->covers) {
		covered_ns = time_shift(covered_ns, span_length(cover->span));
		least_ns = MAX(least_ns, cover->resolution_ns);
	}
	int64_t piece_ns = MAX(MIN(covered_ns, ends[1] - ends[0]) / FIRST_PIECES, least_ns);
	VECTOR_EACH(cover, tally->covers) {
		for (at_ns = MAX(at_ns, cover->span.start_ns); at_ns < cover->span.end_ns;) {
			struct span piece = {at_ns, time_shift(at_ns, piece_ns)};
			sweep.held.count = sweep.changes.count = 0;
			TRY(tally->scan->ops->levels(tally->scan, grid, piece,
						     (struct part_consumer){take_levels, &sweep},
						     err));
			if (replay(&sweep) < 0)
				return error_memory(err);
			if (sweep.changes.count < CHANGES_AT_ONCE / 2)
				piece_ns = time_shift(piece_ns, piece_ns);
			at_ns = piece.end_ns;
		}
	}
	return 0;
}
