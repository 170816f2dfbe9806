#include "import/perf/order.h"

enum { PREFETCH_BYTES = 256 };

/* Records of equal times keep the file's order. */
static inline bool before(const struct run *a, const struct run *b)
{
	return a->time_ns - ((uintptr_t)a->at < (uintptr_t)b->at) < b->time_ns;
}

int order_add(struct order *order, struct run run)
{
	TRY(vector_push(&order->heap, run));

	struct run *runs = order->heap.items;
	size_t at = order->heap.count - 1;
	for (; at && before(&run, &runs[(at - 1) / 2]); at = (at - 1) / 2)
		runs[at] = runs[(at - 1) / 2];
	runs[at] = run;
	return 0;
}

static inline void replace_first(struct order *order, struct run run)
{
	struct run *runs = order->heap.items;
	size_t count = order->heap.count, at = 0;

	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		if (LIKELY(child + 1 < count))
			child += before(&runs[child + 1], &runs[child]);
		if (!before(&runs[child], &run))
			break;
		runs[at] = runs[child];
	}
	runs[at] = run;
}

/* Moves the run to its next timed record. False at its end. */
static inline bool advance(const struct session *session, struct run *run, struct cursor in)
{
	struct record record;

	for (run->at = in.at; record_take(&in, session->swap, &record); run->at = in.at) {
		/* The processor does not follow this many streams by itself. */
		__builtin_prefetch((const void *)((uintptr_t)in.at + PREFETCH_BYTES));
		__builtin_prefetch((const void *)((uintptr_t)in.at + PREFETCH_BYTES + 64));
		run->time_ns = record_quick_time(session, &record);
		if (LIKELY(run->time_ns))
			return true;
		if (record_matters(record.type) && record_stamp(session, &record) &&
		    (run->time_ns = record.time_ns))
			return true;
	}
	return false;
}

int order_send(struct order *order, int64_t until_ns, struct meaning *meaning, const uint8_t **at)
{
	const struct session *session = meaning->session;

	while (order->heap.count && order->heap.items[0].time_ns <= until_ns) {
		struct run run = order->heap.items[0];
		struct cursor in = {.at = run.at, .end = run.end};
		struct record record;

		*at = run.at;
		if (!record_take(&in, session->swap, &record) || !record_stamp(session, &record))
			return -EBADMSG;
		TRY(meaning_send(meaning, &record));
		if (!advance(session, &run, in))
			run = order->heap.items[--order->heap.count];
		replace_first(order, run);
	}
	return 0;
}
