/*
 * A tournament of losers. Which CPU comes next is as good as random, so the matches are played
 * without branches.
 */
#include "import/merge.h"

enum { LANE_EVENTS = 64 };

struct lane {
	struct merge_source *source;
	const struct event *next;
	const struct event *end;
	_Alignas(64) struct event events[LANE_EVENTS];
};

/* A lane's next time, which is INT64_MAX once it has ended. */
struct entrant {
	int64_t time_ns;
	uint64_t lane;
};

static inline bool earlier(struct entrant a, struct entrant b)
{
	return a.time_ns - (a.lane < b.lane) < b.time_ns;
}

/* Refills the lane if need be. Times are clamped so that earlier() cannot overflow. */
static inline int lane_time(struct lane *lane, int64_t *out_ns, struct error *err)
{
	if (UNLIKELY(lane->next == lane->end)) {
		int count = lane->source->fill(lane->source, lane->events, LANE_EVENTS, err);
		*out_ns = INT64_MAX;
		if (count <= 0)
			return count;
		lane->next = lane->events;
		lane->end = lane->events + count;
	}
	*out_ns = MAX(MIN(lane->next->time_ns, TIME_LIMIT_NS), -TIME_LIMIT_NS);
	return 0;
}

/* Plays the first round below `node`. Lane i is node count + i. */
static int play(struct entrant *losers, struct lane *lanes, size_t count, size_t node,
		struct entrant *winner, struct error *err)
{
	if (node >= count) {
		winner->lane = node - count;
		return lane_time(&lanes[winner->lane], &winner->time_ns, err);
	}
	struct entrant left, right;
	TRY(play(losers, lanes, count, node * 2, &left, err));
	TRY(play(losers, lanes, count, node * 2 + 1, &right, err));
	*winner = earlier(left, right) ? left : right;
	losers[node] = earlier(left, right) ? right : left;
	return 0;
}

int merge_by_time(struct merge_source *const *sources, size_t count, struct feed *feed,
		  struct error *err)
{
	if (!count)
		return 0;
	CLEANUP(mem_free) struct lane *lanes = aligned_alloc(64, count * sizeof(*lanes));
	CLEANUP(mem_free) struct entrant *losers = calloc(count, sizeof(*losers));
	if (!lanes || !losers)
		return error_memory(err);
	for (size_t i = 0; i < count; i++) {
		lanes[i].source = sources[i];
		lanes[i].next = lanes[i].end = NULL;
	}

	struct entrant first;
	TRY(play(losers, lanes, count, 1, &first, err));
	for (struct entrant winner = first; winner.time_ns != INT64_MAX;) {
		struct lane *lane = &lanes[winner.lane];
		TRY(feed_send(feed, lane->next++));
		TRY(lane_time(lane, &winner.time_ns, err));
		for (size_t node = (count + winner.lane) / 2; node; node /= 2) {
			struct entrant other = losers[node];
			uint64_t swap = -(uint64_t)earlier(other, winner);
			uint64_t time_bits = (other.time_ns ^ winner.time_ns) & swap;
			uint64_t lane_bits = (other.lane ^ winner.lane) & swap;
			losers[node] =
				(struct entrant){other.time_ns ^ time_bits, other.lane ^ lane_bits};
			winner = (struct entrant){winner.time_ns ^ time_bits,
						  winner.lane ^ lane_bits};
		}
	}
	return 0;
}
