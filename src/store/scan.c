/* The store's side of the scan interface. */
#include "store/overlap.h"
#include "store/walk.h"

/* A piece that lies in the scan's range. */
struct reading {
	struct piece piece;
	struct span reach; /* The wall time that its rows and covers lie in. */
	const struct node *root;
	const struct table *covers;
	size_t binding;
	uint32_t host;
};

struct store_scan {
	struct scan scan;
	struct store_reader *reader;
	struct selection selection;
	VECTOR(struct reading) readings;
	VECTOR(struct binding) bindings;
	VECTOR(int64_t) edges;
};

static int survey(struct source *source, const struct scan_request *request, stretch_vector *out,
		  struct error *err)
{
	struct store_reader *reader = (struct store_reader *)source;
	CLEANUP(selection_free) struct selection selection = {0};

	if (selection_init(&selection, source->schema, request, NULL) < 0)
		return error_memory(err);
	VECTOR_EACH(item, &reader->segments) {
		const struct origin *origin = segment_origin(*item);
		struct stretch stretch = {
			.span = segment_wall_span(*item),
			.wall_offset_ns = origin->wall_offset_ns,
			.role = origin->role,
			.has_wall_clock = origin->has_wall_clock,
			.has_metric = segment_find_metric(*item, request->metric) >= 0,
		};
		int admitted = selection_admits(&selection, origin);
		if (admitted < 0 ||
		    (admitted && !span_empty(stretch.span) && vector_push(out, stretch) < 0))
			return error_memory(err);
	}
	return 0;
}

/* Moves a wall time to the segment's clock, and on to the end of a tick that started before it. */
static int64_t tick_edge(const struct segment *segment, const struct table *covers, int64_t wall_ns)
{
	const struct origin *origin = segment_origin(segment);
	int64_t own_ns = time_shift(wall_ns, -origin->wall_offset_ns);
	size_t next = origin->resolution_ns ? covers_search(covers, COVER_START, own_ns) : 0;

	return next ? MAX(own_ns, cover_at(covers, next - 1).end_ns) : own_ns;
}

static int64_t own_edge(const struct reading *reading, int64_t wall_ns)
{
	int64_t own_ns = tick_edge(reading->piece.segment, reading->covers, wall_ns);

	return MAX(reading->piece.span.start_ns, MIN(own_ns, reading->piece.span.end_ns));
}

static int scan_covers(struct scan *base, struct span span, cover_vector *out, struct error *err)
{
	struct store_scan *scan = (struct store_scan *)base;

	VECTOR_EACH(reading, &scan->readings) {
		const struct origin *origin = segment_origin(reading->piece.segment);
		const struct table *covers = reading->covers;
		if (span_empty(span_clip(reading->reach, span)))
			continue;
		struct span own = {own_edge(reading, span.start_ns),
				   own_edge(reading, span.end_ns)};
		for (size_t i = covers_search(covers, COVER_END, own.start_ns + 1);
		     i < covers->rows; i++) {
			struct cover cover = {
				.span = span_shift(span_clip(cover_at(covers, i), own),
						   origin->wall_offset_ns),
				.resolution_ns = origin->resolution_ns,
				.host = reading->host,
				.role = origin->role,
				.machine = reading->piece.segment->machine,
			};
			if (span_empty(cover.span))
				break;
			if (vector_push(out, cover) < 0)
				return error_memory(err);
		}
	}
	return 0;
}

static int walk_reading(struct store_scan *scan, const struct reading *reading, struct grid grid,
			const struct span *within, struct emitter *emitter)
{
	struct span wanted = span_clip(reading->reach, within ? *within : ALL_TIME);
	int64_t offset_ns = segment_origin(reading->piece.segment)->wall_offset_ns;

	if (!reading->root || span_empty(wanted))
		return 0;
	size_t first = grid_step(grid, wanted.start_ns), last = grid_step(grid, wanted.end_ns - 1);
	struct span own = span_shift(wanted, -offset_ns);
	/* A tick that starts in an earlier step may reach into what is wanted. */
	while (first && own_edge(reading, grid.edges[first]) > own.start_ns)
		first--;

	struct walk_request request = {.first_step = first, .levels = within};
	if (vector_reserve(&scan->edges, last - first + 2) < 0)
		return error_memory(emitter->err);
	for (size_t i = first; i <= last + 1; i++) {
		int64_t edge_ns = own_edge(reading, grid.edges[i]);
		scan->edges.items[i - first] = MAX(own.start_ns, MIN(edge_ns, own.end_ns));
	}
	request.grid = (struct grid){.edges = scan->edges.items, .steps = last - first + 1};
	if (request.grid.edges[0] == request.grid.edges[request.grid.steps])
		return 0;
	emitter->binding = &scan->bindings.items[reading->binding];
	return walk_tree(reading->root, &request, &scan->reader->space, emitter);
}

static int walk_all(struct scan *base, struct grid grid, const struct span *within,
		    struct part_consumer out, struct error *err)
{
	static const char merged[] = "some usage in this range was merged into (other) when it was "
				     "recorded, so the filters cannot see whether it matches";
	struct store_scan *scan = (struct store_scan *)base;
	struct emitter emitter; /* Too large to clear for every call. */

	emitter.consumer = out;
	emitter.unattributed = &base->unattributed;
	emitter.err = err;
	emitter.parts.count = 0;

	VECTOR_EACH(reading, &scan->readings)
		TRY(catalog_set_aside(scan->reader, reading->piece.segment,
				      walk_reading(scan, reading, grid, within, &emitter), err));
	if (scan->selection.rejected_merged && intern_add(&base->notes, merged, strlen(merged)) < 0)
		return error_memory(err);
	return 0;
}

static int scan_totals(struct scan *scan, struct grid grid, struct part_consumer out,
		       struct error *err)
{
	return walk_all(scan, grid, NULL, out, err);
}

static int scan_levels(struct scan *scan, struct grid grid, struct span within,
		       struct part_consumer out, struct error *err)
{
	return walk_all(scan, grid, &within, out, err);
}

static void scan_close(struct scan *base)
{
	struct store_scan *scan = (struct store_scan *)base;

	VECTOR_EACH(binding, &scan->bindings)
		binding_free(binding);
	vector_free(&scan->bindings);
	vector_free(&scan->readings);
	vector_free(&scan->edges);
	selection_free(&scan->selection);
	intern_free(&base->notes);
	free(scan);
}

static int add_notes(struct store_scan *scan, const struct segment *segment)
{
	int metric = schema_find_metric(segment->schema, scan->selection.request->metric);
	bool processes = false;

	VECTOR_EACH(facet, &scan->selection.facets)
		processes |= facet->labels->def->kind == KIND_PROCESS;
	VECTOR_EACH(note, &segment->manifest.notes)
		if ((note->metric == SINK_ANY_METRIC ||
		     (note->metric == SINK_PROCESSES && processes) ||
		     (int)note->metric == metric) &&
		    intern_add(&scan->scan.notes, note->text, strlen(note->text)) < 0)
			return -ENOMEM;
	return 0;
}

static uint32_t host_label(const struct selection *selection, const struct origin *origin)
{
	for (size_t i = 0; i < selection->depth; i++)
		if (strcmp(selection->facets.items[i].name, "host") == 0)
			return facet_origin_label(&selection->facets.items[i], origin);
	return 0;
}

static int add_reading(struct store_scan *scan, const struct piece *piece, struct error *err)
{
	const struct scan_request *request = scan->selection.request;
	struct segment *segment = piece->segment;
	const struct origin *origin = segment_origin(segment);
	unsigned metric = segment_find_metric(segment, request->metric);
	struct reading reading = {.piece = *piece, .root = segment_root(segment, metric)};

	/* A slice may have begun before its segment did. */
	struct span held =
		span_hull(segment->span, reading.root ? reading.root->span : segment->span);
	reading.reach = span_shift(span_clip(held, piece->span), origin->wall_offset_ns);
	if (span_empty(span_clip(reading.reach, request->range)))
		return 0;
	int admitted = selection_admits(&scan->selection, origin);
	if (admitted <= 0)
		return admitted ? error_memory(err) : 0;
	if (piece->omitted) {
		scan->scan.omitted =
			span_hull(scan->scan.omitted, span_clip(reading.reach, request->range));
		return 0;
	}
	TRY(segment_table(segment, TABLE_COVERS, &reading.covers, err));
	reading.host = host_label(&scan->selection, origin);

	__auto_type bindings = &scan->bindings;
	if (reading.root &&
	    (!bindings->count || bindings->items[bindings->count - 1].segment != segment)) {
		int64_t until_ns = tick_edge(segment, reading.covers, request->range.end_ns);
		if (vector_extend(bindings, bindings->count + 1) < 0)
			return error_memory(err);
		TRY(binding_init(&bindings->items[bindings->count - 1], segment, metric,
				 &scan->selection, until_ns, err));
	}
	reading.binding = bindings->count - 1;
	if (add_notes(scan, segment) < 0 || vector_push(&scan->readings, reading) < 0)
		return error_memory(err);
	return 0;
}

/* A segment that lacks the metric may say why. */
static int explain_absence(struct store_scan *scan)
{
	const struct scan_request *request = scan->selection.request;

	VECTOR_EACH(segment, &scan->reader->segments) {
		if (span_empty(span_clip(segment_wall_span(*segment), request->range)) ||
		    segment_find_metric(*segment, request->metric) >= 0)
			continue;
		int admitted = selection_admits(&scan->selection, segment_origin(*segment));
		TRY(admitted > 0 ? add_notes(scan, *segment) : admitted);
	}
	return 0;
}

static int find_members(struct store_scan *scan, struct error *err)
{
	static const char incomplete[] =
		"a task that was measured without BPF lacks its short-lived "
		"processes wherever a recorder's data is read instead";
	struct selection *selection = &scan->selection;
	struct span recorded = {0};
	bool needed = false;

	VECTOR_EACH(facet, &selection->facets)
		needed |= is_task_dimension(facet->labels->def);
	VECTOR_EACH(reading, &scan->readings)
		if (needed && segment_origin(reading->piece.segment)->role == ROLE_RECORDER)
			recorded = span_hull(recorded, reading->reach);
	VECTOR_EACH(item, &scan->reader->segments) {
		struct segment *run = *item;
		if (segment_origin(run)->role == ROLE_RUN && !run->damaged &&
		    !span_empty(span_clip(segment_wall_span(run), recorded)))
			TRY(catalog_set_aside(scan->reader, run,
					      members_add_run(&selection->members, run, err), err));
	}
	if (selection->members.incomplete &&
	    intern_add(&scan->scan.notes, incomplete, strlen(incomplete)) < 0)
		return error_memory(err);
	return 0;
}

static int plan(struct store_scan *scan, const struct scan_request *request, struct error *err)
{
	CLEANUP(vector_free) piece_vector pieces = {0};

	if (scan->reader->disputed[schema_find_metric(&scan->reader->schema, request->metric)])
		return error_set(
			err, -EEXIST,
			"the streams define '%s' in different ways: keep them in separate stores",
			request->metric);
	if (selection_init(&scan->selection, &scan->reader->schema, request, request->groups) < 0)
		return error_memory(err);
	TRY(overlap_settle(scan->reader, request->metric, &pieces, err));
	VECTOR_EACH(piece, &pieces)
		TRY(catalog_set_aside(scan->reader, piece->segment, add_reading(scan, piece, err),
				      err));
	TRY(find_members(scan, err));
	return explain_absence(scan) < 0 ? error_memory(err) : 0;
}

static int open_scan(struct source *source, const struct scan_request *request, struct scan **out,
		     struct error *err)
{
	static const struct scan_ops ops = {
		.covers = scan_covers,
		.totals = scan_totals,
		.levels = scan_levels,
		.close = scan_close,
	};
	struct store_scan *scan = calloc(1, sizeof(*scan));

	if (!scan)
		return error_memory(err);
	scan->scan.ops = &ops;
	scan->reader = (struct store_reader *)source;
	int rc = plan(scan, request, err);
	if (rc < 0)
		scan_close(&scan->scan);
	else
		*out = &scan->scan;
	return rc;
}

const struct source_ops store_source_ops = {.survey = survey, .open = open_scan};
