#include "store/selection.h"

static struct facet *find_facet(const struct selection *selection, const char *name)
{
	VECTOR_EACH(facet, &selection->facets)
		if (strcmp(facet->name, name) == 0)
			return facet;
	return NULL;
}

int selection_init(struct selection *selection, const struct schema *schema,
		   const struct scan_request *request, struct groups *groups)
{
	const struct metric_def *metric =
		&schema->metrics[schema_find_metric(schema, request->metric)];
	__auto_type facets = &selection->facets;

	*selection = (struct selection){.request = request, .depth = groups ? groups->depth : 0};
	TRY(vector_reserve(facets, selection->depth + request->filter_count));
	for (size_t i = 0; groups && i < groups->depth; i++)
		facets->items[facets->count++] =
			(struct facet){.name = groups->dimensions[i], .labels = &groups->labels[i]};

	for (size_t i = 0; i < request->filter_count; i++) {
		const char *name = request->filters[i].dimension;
		struct facet *facet = find_facet(selection, name);
		struct dimension_path path;
		if (!facet) {
			TRY(schema_resolve(schema, metric, name, &path));
			facet = &facets->items[facets->count++];
			*facet = (struct facet){.name = name,
						.labels = &facet->own_labels,
						.own_labels.def = path.def};
		}
		facet->filtered = true;
	}
	return 0;
}

void selection_free(struct selection *selection)
{
	VECTOR_EACH(facet, &selection->facets) {
		labels_free(&facet->own_labels);
		vector_free(&facet->verdicts);
	}
	vector_free(&selection->facets);
	members_free(&selection->members);
}

static int judge(const struct scan_request *request, struct facet *facet, uint32_t label)
{
	bool has_alternatives = false, matched = false;

	for (size_t i = 0; i < request->filter_count; i++) {
		const struct filter *filter = &request->filters[i];
		if (strcmp(filter->dimension, facet->name) != 0)
			continue;
		int matches = labels_match(facet->labels, label, filter->glob);
		TRY(matches);
		if (matches && filter->negated)
			return VERDICT_FAIL;
		has_alternatives |= !filter->negated;
		matched |= matches;
	}
	return matched || !has_alternatives ? VERDICT_PASS : VERDICT_FAIL;
}

int selection_passes(const struct selection *selection, struct facet *facet, uint32_t label)
{
	if (!facet->filtered)
		return 1;
	TRY(vector_extend(&facet->verdicts, label + 1));
	if (facet->verdicts.items[label] == VERDICT_OPEN) {
		int verdict = judge(selection->request, facet, label);
		TRY(verdict);
		facet->verdicts.items[label] = verdict;
	}
	return facet->verdicts.items[label] == VERDICT_PASS;
}

uint32_t facet_origin_label(struct facet *facet, const struct origin *origin)
{
	unsigned text = facet->labels->def->text;

	if (facet->labels->def->form != FORM_TEXT)
		return LABEL_UNKNOWN;
	if (text == HOST_POOL)
		return labels_add_text(facet->labels, origin->pool, strlen(origin->pool));
	if (text == HOST_NAME && *origin->host)
		return labels_add_text(facet->labels, origin->host, strlen(origin->host));
	return LABEL_UNKNOWN;
}

int selection_admits(const struct selection *selection, const struct origin *origin)
{
	VECTOR_EACH(facet, &selection->facets) {
		if (!facet->filtered || facet->labels->def->kind != KIND_HOST)
			continue;
		uint32_t label = facet_origin_label(facet, origin);
		int passes = label ? selection_passes(selection, facet, label) : -ENOMEM;
		if (passes <= 0)
			return passes;
	}
	return 1;
}
