#include "query/coverage.h"

int covers_sort(cover_vector *covers)
{
	CLEANUP(vector_free) keyed_vector order = {0};
	bool sorted = true;

	for (size_t i = 1; i < covers->count; i++)
		sorted &= covers->items[i - 1].span.start_ns <= covers->items[i].span.start_ns;
	if (sorted)
		return 0;

	TRY(vector_extend(&order, covers->count));
	for (size_t i = 0; i < covers->count; i++)
		order.items[i] = (struct keyed){sort_key_signed(covers->items[i].span.start_ns), i};
	TRY(sort_keyed(order.items, order.count));
	struct cover *items = calloc(covers->capacity, sizeof(*items));
	if (!items)
		return -ENOMEM;
	for (size_t i = 0; i < covers->count; i++)
		items[i] = covers->items[order.items[i].value];
	free(covers->items);
	covers->items = items;
	return 0;
}

int covers_read(struct scan *scan, struct span span, cover_vector *out, struct error *err)
{
	out->count = 0;
	TRY(scan->ops->covers(scan, span, out, err));
	return covers_sort(out) < 0 ? error_memory(err) : 0;
}

static struct covered *find_or_add(struct coverage *coverage, size_t step, uint32_t host)
{
	int64_t at =
		host ? map_number(&coverage->index, (uint64_t)step << 32 | host) : (int64_t)step;

	if (at < 0 || (host ? vector_extend(&coverage->hosts, at + 1)
			    : vector_extend(&coverage->any_host, at + 1)) < 0)
		return NULL;
	struct covered *covered = host ? &coverage->hosts.items[at] : &coverage->any_host.items[at];
	covered->step = step;
	covered->host = host;
	return covered;
}

/* Only runs share a machine's time. Its other covers meet only where its wall clock went back. */
static bool is_other_time(const struct cover *a, const struct cover *b)
{
	return a->machine == b->machine && a->role != ROLE_RUN && b->role != ROLE_RUN;
}

/* Spans come in the order of their starts, so what is new lies past all before. */
static void extend(struct covered *covered, const struct cover *cover, struct span span)
{
	if (covered->latest && !is_other_time(covered->latest, cover))
		span.start_ns = MAX(span.start_ns, covered->reached_ns);
	if (span_empty(span))
		return;
	covered->ns = time_shift(covered->ns, span_length(span));
	covered->reached_ns = covered->latest ? MAX(covered->reached_ns, span.end_ns) : span.end_ns;
	covered->latest = cover;
}

static int add_span(struct coverage *coverage, size_t step, uint32_t host,
		    const struct cover *cover, struct span span)
{
	struct covered *covered = find_or_add(coverage, step, host);

	if (!covered)
		return -ENOMEM;
	extend(covered, cover, span);
	return 0;
}

int64_t covers_total_ns(const cover_vector *covers)
{
	struct covered covered = {0};

	VECTOR_EACH(cover, covers)
		extend(&covered, cover, cover->span);
	return covered.ns;
}

int coverage_measure(struct coverage *coverage, const cover_vector *covers, struct grid grid)
{
	size_t first = 0;

	coverage->any_host.count = coverage->hosts.count = 0;
	map_clear(&coverage->index);
	VECTOR_EACH(cover, covers) {
		struct span anchor = cover_anchor(cover);
		while (first < grid.steps && grid.edges[first + 1] <= anchor.start_ns)
			first++;
		for (size_t step = first; step < grid.steps && grid.edges[step] < anchor.end_ns;
		     step++) {
			struct span span = cover->span;
			if (!cover->resolution_ns)
				span = span_clip(span, (struct span){grid.edges[step],
								     grid.edges[step + 1]});
			TRY(add_span(coverage, step, 0, cover, span));
			if (cover->host)
				TRY(add_span(coverage, step, cover->host, cover, span));
		}
	}
	return 0;
}

int coverage_add(struct coverage *coverage, size_t step, uint32_t host, int64_t ns)
{
	struct covered *covered = find_or_add(coverage, step, host);

	if (!covered)
		return -ENOMEM;
	covered->ns = time_shift(covered->ns, ns);
	return 0;
}

int64_t coverage_ns(const struct coverage *coverage, size_t step, uint32_t host)
{
	if (!host)
		return step < coverage->any_host.count ? coverage->any_host.items[step].ns : 0;
	uint64_t found = map_get(&coverage->index, (uint64_t)step << 32 | host);
	return found ? coverage->hosts.items[found - 1].ns : 0;
}

void coverage_free(struct coverage *coverage)
{
	vector_free(&coverage->any_host);
	vector_free(&coverage->hosts);
	map_free(&coverage->index);
}

int coverage_describe(const cover_vector *covers, struct span omitted, struct answer *answer)
{
	struct span *range = &answer->range;

	*range = (struct span){0};
	if (!covers->count)
		return 0;
	range->start_ns = range->end_ns = span_hull(omitted, covers->items[0].span).start_ns;
	VECTOR_EACH(cover, covers) {
		struct span span = cover->span;
		if (span.start_ns > range->end_ns)
			TRY(vector_push(&answer->gaps,
					(struct span){range->end_ns, span.start_ns}));
		range->end_ns = MAX(range->end_ns, span.end_ns);
		answer->runs_only |= cover->role == ROLE_RUN;

		/* A recorder that was held up leaves a long tick. One that is a little late does
		 * not count. */
		bool stretched =
			cover->resolution_ns && span_length(span) / 3 > cover->resolution_ns / 2;
		answer->resolution_ns = MAX(answer->resolution_ns,
					    stretched ? span_length(span) : cover->resolution_ns);
	}
	if (!span_empty(omitted) && omitted.end_ns > range->end_ns) {
		TRY(vector_push(&answer->gaps, (struct span){range->end_ns, omitted.end_ns}));
		range->end_ns = omitted.end_ns;
	}
	answer->covered_ns = span_length(*range) - answer_gaps_ns(answer);
	for (size_t i = 0; i < answer->metric_count; i++)
		answer->covered_ns = MAX(answer->covered_ns, answer->metrics[i].covered_ns);
	return 0;
}
