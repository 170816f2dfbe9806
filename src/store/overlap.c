#include "store/overlap.h"

struct contender {
	struct segment *segment;
	int64_t stream_start_ns;
};

/* One host's contest. A claim is time that a stream has been chosen for. */
struct contest {
	struct store_reader *reader;
	VECTOR(struct contender) contenders;
	struct map outer_runs; /* The processes that some run was started under. */
	piece_vector claims;
	VECTOR(struct span) shadows;
	piece_vector *pieces;
};

static void contest_free(struct contest *contest)
{
	vector_free(&contest->contenders);
	map_free(&contest->outer_runs);
	vector_free(&contest->claims);
	vector_free(&contest->shadows);
}

static int compare_contenders(const void *left, const void *right)
{
	const struct contender *a = left, *b = right;
	const struct origin *from_a = segment_origin(a->segment),
			    *from_b = segment_origin(b->segment);
	const struct segment_name *name_a = &a->segment->name, *name_b = &b->segment->name;

	return COMPARE(from_b->role, from_a->role) ?: COMPARE(from_a->partial, from_b->partial)
		       ?: (from_a->role == ROLE_RUN ? COMPARE(from_a->ancestor_count, from_b->ancestor_count) : 0)
		       ?: COMPARE(a->stream_start_ns, b->stream_start_ns)
		       ?: memcmp(&name_a->stream, &name_b->stream, sizeof(name_a->stream))
		       ?: COMPARE(name_a->sequence, name_b->sequence);
}

static int compare_spans(const void *left, const void *right)
{
	return COMPARE(((const struct span *)left)->start_ns,
		       ((const struct span *)right)->start_ns);
}

static bool encloses(const struct origin *outer, const struct origin *inner)
{
	for (unsigned i = 0; i < inner->ancestor_count; i++)
		if (inner->ancestors[i] == outer->owner)
			return true;
	return false;
}

static bool share_a_switch(const struct origin *a, const struct origin *b)
{
	for (unsigned i = 0; b->role == ROLE_TRACE && i < a->ancestor_count; i++)
		for (unsigned j = 0; j < b->ancestor_count; j++)
			if (a->first_switches[i] == b->first_switches[j])
				return true;
	return false;
}

/* Whether two streams of one host can have seen the same usage, and how their clocks differ. */
static bool rivals(const struct origin *winner, const struct origin *loser, int64_t *shift_ns)
{
	*shift_ns = 0;
	if (winner->role == ROLE_RUN && !encloses(winner, loser))
		return false;
	if (*winner->boot && *loser->boot && strcmp(winner->boot, loser->boot) != 0)
		return false;
	/* Live streams of one boot share the boot clock, which no step of the wall clock moves. */
	if (*winner->boot && *loser->boot && winner->role != ROLE_TRACE)
		return true;
	if (winner->role == ROLE_TRACE && share_a_switch(winner, loser))
		return true;
	*shift_ns = winner->wall_offset_ns - loser->wall_offset_ns;
	return *winner->host && winner->has_wall_clock == loser->has_wall_clock;
}

static int find_shadows(struct contest *contest, const struct segment *segment)
{
	contest->shadows.count = 0;
	VECTOR_EACH(claim, &contest->claims) {
		int64_t shift_ns;
		if (same_stream(claim->segment, segment) ||
		    !rivals(segment_origin(claim->segment), segment_origin(segment), &shift_ns))
			continue;
		struct span shadow = span_shift(claim->span, shift_ns);
		if (!span_empty(span_clip(shadow, segment->span)))
			TRY(vector_push(&contest->shadows, shadow));
	}
	vector_sort(&contest->shadows, compare_spans);
	return 0;
}

static int add_claim(struct contest *contest, struct segment *segment, struct span span)
{
	struct piece *last =
		contest->claims.count ? &contest->claims.items[contest->claims.count - 1] : NULL;

	if (span_empty(span))
		return 0;
	if (last && last->span.end_ns == span.start_ns && same_stream(last->segment, segment) &&
	    segment_origin(last->segment)->wall_offset_ns ==
		    segment_origin(segment)->wall_offset_ns) {
		last->span.end_ns = span.end_ns;
		return 0;
	}
	return vector_push(&contest->claims, (struct piece){segment, span});
}

static int omit(struct contest *contest, struct segment *segment, struct span span)
{
	return span_empty(span) ? 0
				: vector_push(contest->pieces,
					      (struct piece){segment, span, .omitted = true});
}

static int add_piece(struct contest *contest, struct segment *segment, struct span span,
		     struct error *err)
{
	const struct origin *origin = segment_origin(segment);
	const struct table *covers = NULL;

	if (span_empty(span_clip(span, segment->span)))
		return 0;
	if (contest->shadows.count || segment->covered_ns != span_length(segment->span))
		TRY(catalog_set_aside(contest->reader, segment,
				      segment_table(segment, TABLE_COVERS, &covers, err), err));
	/* A tick cannot be divided, so one that a shadow touches is left out, and is a gap. */
	if (contest->shadows.count && origin->resolution_ns) {
		size_t first = covers_search(covers, COVER_START, span.start_ns);
		size_t end = covers_search(covers, COVER_END, span.end_ns + 1);
		if ((first &&
		     omit(contest, segment, span_clip(span, cover_at(covers, first - 1))) < 0) ||
		    (end < covers->rows &&
		     omit(contest, segment, span_clip(span, cover_at(covers, end))) < 0))
			return error_memory(err);
		if (first >= end)
			return 0;
		span = (struct span){cover_at(covers, first).start_ns,
				     cover_at(covers, end - 1).end_ns};
	}

	int rc = vector_push(contest->pieces, (struct piece){segment, span});
	if (origin->role != ROLE_RUN || map_get(&contest->outer_runs, origin->owner))
		for (size_t i = 0; rc == 0 && i < (covers ? covers->rows : 1); i++)
			rc = add_claim(
				contest, segment,
				span_clip(span, covers ? cover_at(covers, i) : segment->span));
	return rc < 0 ? error_memory(err) : 0;
}

static int settle_host(struct contest *contest, struct error *err)
{
	vector_sort(&contest->contenders, compare_contenders);
	VECTOR_EACH(contender, &contest->contenders) {
		struct span lit = ALL_TIME;
		if (find_shadows(contest, contender->segment) < 0)
			return error_memory(err);
		VECTOR_EACH(shadow, &contest->shadows) {
			TRY(add_piece(contest, contender->segment,
				      (struct span){lit.start_ns, shadow->start_ns}, err));
			lit.start_ns = MAX(lit.start_ns, shadow->end_ns);
		}
		TRY(add_piece(contest, contender->segment, lit, err));
	}
	contest->contenders.count = contest->claims.count = 0;
	map_clear(&contest->outer_runs);
	return 0;
}

static int enter(struct contest *contest, struct segment *segment, int64_t stream_start_ns)
{
	const struct origin *origin = segment_origin(segment);

	for (unsigned i = 0; i < origin->ancestor_count; i++)
		TRY(map_put(&contest->outer_runs, origin->ancestors[i], true));
	return vector_push(&contest->contenders, (struct contender){segment, stream_start_ns});
}

int overlap_settle(struct store_reader *reader, const char *metric, piece_vector *out,
		   struct error *err)
{
	CLEANUP(contest_free) struct contest contest = {.reader = reader, .pieces = out};
	const struct segment *previous = NULL;
	int64_t stream_start_ns = 0;

	VECTOR_EACH(item, &reader->segments) {
		struct segment *segment = *item;
		if (previous && strcmp(previous->host, segment->host) != 0)
			TRY(settle_host(&contest, err));
		if (!previous || !same_stream(previous, segment))
			stream_start_ns = segment_wall_span(segment).start_ns;
		previous = segment;
		if (!segment->damaged && segment_find_metric(segment, metric) >= 0 &&
		    enter(&contest, segment, stream_start_ns) < 0)
			return error_memory(err);
	}
	return settle_host(&contest, err);
}
