#include "store/binding.h"

#include <xxhash.h>

#include "model/sink.h"

/* Marks a label that a filter rejects. */
#define REJECTED UINT32_MAX

struct bound_facet {
	struct facet *facet;
	struct dimension_path path;
	unsigned end_kind;
	const uint64_t *ends; /* By tuple: its resource at this facet's end. */
	uint32_t *labels;     /* By that resource: 0 until it is worked out. */
	uint32_t *identities; /* By row of the dimension's own kind. */
};

static int name_identities(struct binding *binding, struct bound_facet *bound, int64_t until_ns,
			   struct error *err)
{
	const struct dimension_def *def = bound->path.def;
	struct labels *labels = bound->facet->labels;
	const struct table *resources;

	TRY(segment_table(binding->segment, def->kind, &resources, err));
	bound->identities = calloc(resources->rows + 1, sizeof(*bound->identities));
	if (!bound->identities || map_reserve(&labels->by_key, resources->rows) < 0 ||
	    vector_reserve(&labels->list, LABEL_FIRST_REAL + resources->rows) < 0)
		return error_memory(err);
	for (size_t row = 0; row < resources->rows; row++) {
		struct identity identity = {
			.machine = binding->segment->machine,
			.number = table_at(resources, RESOURCE_NUMBER, row),
			.birth = table_at(resources, RESOURCE_BIRTH, row),
			.name = segment_text(binding->segment, resources, row, def->text),
			.since_ns = (int64_t)table_at(resources, RESOURCE_SINCE, row),
		};
		/* A name from after the range serves only where there is no other. */
		if (identity.since_ns >= until_ns)
			identity.since_ns = INT64_MIN;
		bound->identities[row] = identity.number == NUMBER_OF_NOBODY
						 ? LABEL_UNATTRIBUTED
						 : labels_add_identity(labels, &identity);
		if (!bound->identities[row])
			return error_memory(err);
	}
	if (def->kind == bound->end_kind && !bound->facet->filtered)
		memcpy(bound->labels + RESOURCE_FIRST, bound->identities,
		       resources->rows * sizeof(*bound->labels));
	return 0;
}

static int bind_facet(struct binding *binding, struct bound_facet *bound, int64_t until_ns,
		      struct error *err)
{
	const struct table *resources;

	/* The segment may be older than the dimension, or mean something else by its name. */
	if (schema_resolve(binding->segment->schema, binding->metric, bound->facet->name,
			   &bound->path) < 0 ||
	    bound->path.def->form != bound->facet->labels->def->form)
		bound->path = (struct dimension_path){0};
	bound->end_kind = bound->path.second_end ? binding->metric->to : binding->metric->from;
	bound->ends =
		binding->tuples->columns[bound->path.second_end ? TUPLE_TO : TUPLE_FROM].items;
	TRY(segment_table(binding->segment, bound->end_kind, &resources, err));
	bound->labels = calloc(RESOURCE_FIRST + resources->rows, sizeof(*bound->labels));
	if (!bound->labels)
		return error_memory(err);
	if (bound->path.def && bound->path.def->form == FORM_IDENTITY &&
	    bound->path.def->kind != KIND_HOST)
		return name_identities(binding, bound, until_ns, err);
	return 0;
}

static int find_nobody(struct binding *binding, struct error *err)
{
	const struct table *resources;

	if (segment_origin(binding->segment)->role != ROLE_RUN ||
	    binding->metric->from == KIND_HOST)
		return 0;
	TRY(segment_table(binding->segment, binding->metric->from, &resources, err));
	for (size_t row = 0; row < resources->rows; row++)
		if (table_at(resources, RESOURCE_NUMBER, row) == NUMBER_OF_NOBODY)
			binding->nobody = RESOURCE_FIRST + row;
	return 0;
}

int binding_init(struct binding *binding, struct segment *segment, unsigned metric,
		 struct selection *selection, int64_t until_ns, struct error *err)
{
	*binding = (struct binding){.segment = segment,
				    .selection = selection,
				    .metric = &segment->schema->metrics[metric]};
	TRY(segment_table(segment, tuple_table_id(binding->metric), &binding->tuples, err));
	TRY(find_nobody(binding, err));
	binding->facets = calloc(selection->facets.count + 1, sizeof(*binding->facets));
	if (!binding->facets)
		return error_memory(err);
	for (size_t i = 0; i < selection->facets.count; i++) {
		binding->facets[i].facet = &selection->facets.items[i];
		TRY(bind_facet(binding, &binding->facets[i], until_ns, err));
	}
	return 0;
}

void binding_free(struct binding *binding)
{
	for (size_t i = 0; binding->facets && i < binding->selection->facets.count; i++) {
		free(binding->facets[i].labels);
		free(binding->facets[i].identities);
	}
	free(binding->facets);
	free(binding->groups);
	*binding = (struct binding){0};
}

/* The folder of a path, cut to `depth` components unless that is 0. */
static uint32_t directory_label(struct labels *labels, const char *path, unsigned depth)
{
	const char *last = strrchr(path, '/');

	if (!last)
		return LABEL_NONE;
	for (const char *at = path; depth && at < last;) {
		at = strchr(at + 1, '/');
		if (!--depth)
			last = at;
	}
	return labels_add_text(labels, path, MAX(last - path, 1));
}

static uint32_t attribute_label(const struct binding *binding, const struct bound_facet *bound,
				const struct table *resources, size_t row)
{
	const struct dimension_def *def = bound->path.def;
	struct labels *labels = bound->facet->labels;

	uint64_t number = table_at(resources, RESOURCE_NUMBER, row);

	if (def->form == FORM_IDENTITY)
		return bound->identities[row];
	if (def->form == FORM_NUMBER)
		return number == NUMBER_OF_NOBODY ? LABEL_UNATTRIBUTED
						  : labels_add_number(labels, number);
	const struct member *member = is_task_dimension(def)
					      ? members_find(&binding->selection->members,
							     binding->segment, resources, row)
					      : NULL;
	const char *text =
		member ? segment_text(member->run, member->processes, member->row, def->text)
		       : segment_text(binding->segment, resources, row, def->text);
	if (!text)
		return number == NUMBER_OF_NOBODY ? LABEL_UNATTRIBUTED : LABEL_UNKNOWN;
	if (def->form == FORM_DIRECTORY)
		return directory_label(labels, text, bound->path.depth);
	return labels_add_text(labels, text, strlen(text));
}

/* Gives 0 for the label if memory ran out. */
static int climb(struct binding *binding, const struct bound_facet *bound, uint64_t resource,
		 uint32_t *out, struct error *err)
{
	struct segment *segment = binding->segment;
	const struct dimension_def *def = bound->path.def;
	const struct table *resources;

	if (!def || def->kind == KIND_HOST) {
		*out = def ? facet_origin_label(bound->facet, segment_origin(segment))
			   : LABEL_UNKNOWN;
		return 0;
	}
	*out = LABEL_UNATTRIBUTED;
	for (unsigned kind = bound->end_kind; resource >= RESOURCE_FIRST;) {
		TRY(segment_table(segment, kind, &resources, err));
		if (kind == def->kind) {
			*out = attribute_label(binding, bound, resources,
					       resource - RESOURCE_FIRST);
			return 0;
		}
		if (table_at(resources, RESOURCE_NUMBER, resource - RESOURCE_FIRST) !=
		    NUMBER_OF_NOBODY)
			*out = LABEL_UNKNOWN;
		resource = table_at(resources, RESOURCE_PARENT, resource - RESOURCE_FIRST);
		kind = segment->schema->kinds[kind].parent;
	}
	if (resource == RESOURCE_MERGED)
		*out = LABEL_OTHER;
	return 0;
}

static int find_label(struct binding *binding, struct bound_facet *bound, uint64_t resource,
		      struct error *err)
{
	uint32_t label;

	TRY(climb(binding, bound, resource, &label, err));
	int passes = label ? selection_passes(binding->selection, bound->facet, label) : -ENOMEM;
	if (passes < 0)
		return error_memory(err);
	binding->selection->rejected_merged |= !passes && label == LABEL_OTHER;
	bound->labels[resource] = passes ? label : REJECTED;
	return 0;
}

static int find_labels(struct binding *binding, struct bound_facet *bound, const uint32_t *tuples,
		       size_t count, uint32_t *out, struct error *err)
{
	const uint64_t *ends = bound->ends;
	const uint32_t *labels = bound->labels;

	for (size_t i = 0; i < count; i++) {
		uint64_t resource = ends[tuples[i]];
		if (UNLIKELY(!labels[resource]))
			TRY(find_label(binding, bound, resource, err));
		out[i] = labels[resource];
	}
	return 0;
}

/* Works a dimension at a time, which keeps each loop short. */
static int find_groups(struct binding *binding, const uint32_t *tuples, size_t count, uint32_t *out,
		       struct error *err)
{
	const struct selection *selection = binding->selection;
	struct trie *trie = &selection->request->groups->trie;
	uint32_t labels[PARTS_AT_ONCE];

	memset(out, 0, count * sizeof(*out));
	for (size_t facet = 0; facet < selection->facets.count; facet++) {
		if (!selection->facets.items[facet].filtered)
			continue;
		TRY(find_labels(binding, &binding->facets[facet], tuples, count, labels, err));
		for (size_t i = 0; i < count; i++)
			out[i] = labels[i] == REJECTED ? GROUP_NONE : out[i];
	}
	for (size_t facet = 0; facet < selection->depth; facet++) {
		TRY(find_labels(binding, &binding->facets[facet], tuples, count, labels, err));
		TRY(trie_descend(trie, out, labels, count, err));
	}
	return 0;
}

int binding_groups(struct binding *binding, const uint32_t *tuples, size_t count, uint32_t *out,
		   struct error *err)
{

	binding->lookups += count;
	if (binding->lookups <= binding->tuples->rows)
		return find_groups(binding, tuples, count, out, err);

	uint32_t unknown[PARTS_AT_ONCE] = {0}, found[PARTS_AT_ONCE];
	size_t unknowns = 0;
	uint32_t *groups = binding->groups =
		binding->groups ?: calloc(binding->tuples->rows, sizeof(*groups));
	if (!groups)
		return error_memory(err);
	for (size_t i = 0; i < count; i++) {
		unknown[unknowns] = tuples[i];
		unknowns += !groups[tuples[i]];
	}
	if (unknowns)
		TRY(find_groups(binding, unknown, unknowns, found, err));
	for (size_t i = 0; i < unknowns; i++)
		groups[unknown[i]] = found[i] + (found[i] != GROUP_NONE);
	for (size_t i = 0; i < count; i++)
		out[i] = groups[tuples[i]] - (groups[tuples[i]] != GROUP_NONE);
	return 0;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	return text ? XXH3_64bits_withSeed(text, strlen(text), hash) : hash + 1;
}

static int hash_resource(struct segment *segment, unsigned kind, uint64_t resource, uint64_t *hash,
			 struct error *err)
{
	const struct table *resources;

	for (; resource >= RESOURCE_FIRST; kind = segment->schema->kinds[kind].parent) {
		size_t row = resource - RESOURCE_FIRST;
		TRY(segment_table(segment, kind, &resources, err));
		*hash = hash_text(*hash + table_at(resources, RESOURCE_NUMBER, row), "") +
			table_at(resources, RESOURCE_BIRTH, row);
		for (unsigned text = 0; text < RESOURCE_MAX_TEXTS; text++)
			*hash = hash_text(*hash, segment_text(segment, resources, row, text));
		resource = table_at(resources, RESOURCE_PARENT, row);
	}
	*hash += resource;
	return 0;
}

int binding_member(struct binding *binding, uint32_t tuple, uint64_t *out, struct error *err)
{
	struct segment *segment = binding->segment;

	*out = hash_text(0, segment_origin(segment)->host);
	TRY(hash_resource(segment, binding->metric->from,
			  table_at(binding->tuples, TUPLE_FROM, tuple), out, err));
	TRY(hash_resource(segment, binding->metric->to, table_at(binding->tuples, TUPLE_TO, tuple),
			  out, err));
	*out |= 1;
	return 0;
}
