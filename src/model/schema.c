#include "model/schema.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { MAX_NAME = 64, MAX_DIRECTORY_DEPTH = 4096 };

static const char SECOND_END[] = "to.";

/* Names appear in options, headers and exports, so they stay plain. */
static int check_name(const char *name, struct error *err)
{
	size_t plain = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_.");

	if (name[plain] || plain > MAX_NAME || !islower((unsigned char)name[0]))
		return error_usage(err, "'%s' is not a valid name: use up to %d of a-z 0-9 _ .",
				   name, MAX_NAME);
	return 0;
}

#define FIND(defs, count, wanted)                                         \
	({                                                                \
		int at_ = (int)(count)-1;                                 \
		while (at_ >= 0 && strcmp((defs)[at_].name, wanted) != 0) \
			at_--;                                            \
		at_;                                                      \
	})

#define APPEND(defs, count, def, err)                                                        \
	((count) < COUNT_OF(defs) ? ((defs)[count] = *(def), (int)(count)++)                 \
				  : error_usage(err, "cannot define '%s': the limit is %zu", \
						(def)->name, COUNT_OF(defs)))

static int conflict(const char *name, struct error *err)
{
	error_format(err, true, 0, "'%s' is already defined in another way", name);
	return -EEXIST;
}

int schema_add_kind(struct schema *schema, const struct kind_def *def, struct error *err)
{
	TRY(check_name(def->name, err));
	int at = FIND(schema->kinds, schema->kind_count, def->name);
	if (at >= 0)
		return schema->kinds[at].parent == def->parent ? at : conflict(def->name, err);
	if (def->parent != KIND_HOST && def->parent >= schema->kind_count)
		return error_usage(err, "kind '%s' has an unknown parent", def->name);
	return APPEND(schema->kinds, schema->kind_count, def, err);
}

int schema_add_dimension(struct schema *schema, const struct dimension_def *def, struct error *err)
{
	TRY(check_name(def->name, err));
	if (def->kind >= schema->kind_count || def->form >= FORM_COUNT ||
	    def->text >= RESOURCE_MAX_TEXTS)
		return error_usage(err, "dimension '%s' has an unknown kind, form or text",
				   def->name);
	int at = FIND(schema->dimensions, schema->dimension_count, def->name);
	if (at < 0)
		return APPEND(schema->dimensions, schema->dimension_count, def, err);
	const struct dimension_def *old = &schema->dimensions[at];
	return old->kind == def->kind && old->form == def->form ? at : conflict(def->name, err);
}

int schema_add_metric(struct schema *schema, const struct metric_def *def, struct error *err)
{
	TRY(check_name(def->name, err));
	if (def->from >= schema->kind_count || def->to >= schema->kind_count ||
	    def->type >= TYPE_COUNT || def->unit >= UNIT_LIMIT)
		return error_usage(err, "metric '%s' has an unknown kind, type or unit", def->name);
	int at = schema_find_metric(schema, def->name);
	if (at < 0)
		return APPEND(schema->metrics, schema->metric_count, def, err);
	const struct metric_def *old = &schema->metrics[at];
	bool same = old->type == def->type && old->unit == def->unit && old->from == def->from &&
		    old->to == def->to;
	return same ? at : conflict(def->name, err);
}

int schema_merge(struct schema *schema, const struct schema *other, bool *disputed,
		 struct error *err)
{
	int kinds[SCHEMA_MAX_KINDS] = {KIND_HOST};

	for (unsigned i = 0; i < other->kind_count; i++) {
		struct kind_def def = other->kinds[i];
		def.parent = kinds[def.parent];
		kinds[i] = FIND(schema->kinds, schema->kind_count, def.name);
		if (kinds[i] < 0)
			TRY(kinds[i] = schema_add_kind(schema, &def, err));
	}
	for (unsigned i = 0; i < other->dimension_count; i++) {
		struct dimension_def def = other->dimensions[i];
		def.kind = kinds[def.kind];
		if (FIND(schema->dimensions, schema->dimension_count, def.name) < 0)
			TRY(schema_add_dimension(schema, &def, err));
	}
	for (unsigned i = 0; i < other->metric_count; i++) {
		struct metric_def def = other->metrics[i];
		def.from = kinds[def.from];
		def.to = kinds[def.to];
		int rc = schema_add_metric(schema, &def, err);
		if (rc == -EEXIST)
			disputed[schema_find_metric(schema, def.name)] = true;
		else
			TRY(rc);
	}
	return 0;
}

int schema_find_metric(const struct schema *schema, const char *name)
{
	return FIND(schema->metrics, schema->metric_count, name);
}

static bool kind_within(const struct schema *schema, unsigned kind, unsigned ancestor)
{
	while (kind != ancestor && kind != KIND_HOST)
		kind = schema->kinds[kind].parent;
	return kind == ancestor;
}

/* Only a dimension that both ends have needs the second end named. */
static bool at_both_ends(const struct schema *schema, const struct metric_def *metric,
			 unsigned kind)
{
	return kind != KIND_HOST && kind_within(schema, metric->from, kind) &&
	       kind_within(schema, metric->to, kind);
}

int schema_resolve(const struct schema *schema, const struct metric_def *metric, const char *name,
		   struct dimension_path *out)
{
	bool second = strncmp(name, SECOND_END, strlen(SECOND_END)) == 0;
	if (second)
		name += strlen(SECOND_END);

	char bare[MAX_NAME + 1];
	size_t length = strcspn(name, ":");
	if (length > MAX_NAME)
		return -ENOENT;
	*(char *)mempcpy(bare, name, length) = '\0';
	int at = FIND(schema->dimensions, schema->dimension_count, bare);
	if (at < 0)
		return -ENOENT;
	*out = (struct dimension_path){.def = &schema->dimensions[at], .second_end = second};

	if (name[length]) {
		char *end;
		unsigned long depth = strtoul(name + length + 1, &end, 10);
		if (out->def->form != FORM_DIRECTORY || *end || !depth ||
		    depth > MAX_DIRECTORY_DEPTH)
			return -ENOENT;
		out->depth = depth;
	}
	if (second)
		return at_both_ends(schema, metric, out->def->kind) ? 0 : -EDOM;
	if (kind_within(schema, metric->from, out->def->kind))
		return 0;
	out->second_end = true;
	return kind_within(schema, metric->to, out->def->kind) ? 0 : -EDOM;
}

void schema_list_dimensions(const struct schema *schema, const struct metric_def *metric, char *out,
			    size_t size)
{
	size_t used = 0;

	*out = '\0';
	for (unsigned i = 0; i < schema->dimension_count && used < size; i++) {
		const struct dimension_def *def = &schema->dimensions[i];
		struct dimension_path path;
		if (schema_resolve(schema, metric, def->name, &path) < 0)
			continue;
		used += snprintf(out + used, size - used, "%s%s", used ? ", " : "", def->name);
		if (used < size && def->form == FORM_DIRECTORY)
			used += snprintf(out + used, size - used, ", %s:N", def->name);
		if (used < size && at_both_ends(schema, metric, def->kind))
			used += snprintf(out + used, size - used, ", %s%s", SECOND_END, def->name);
	}
}

const char *metric_type_name(enum metric_type type)
{
	static const char *const names[TYPE_COUNT] = {
		[TYPE_COUNTER] = "counter",
		[TYPE_GAUGE] = "gauge",
		[TYPE_HISTOGRAM] = "histogram",
	};
	return names[type];
}

const char *unit_name(enum unit unit)
{
	static const char *const names[UNIT_LIMIT] = {
		[UNIT_COUNT] = "count",
		[UNIT_NS] = "ns",
		[UNIT_BYTES] = "bytes",
		[UNIT_MILLIPERCENT] = "millipercent",
		[UNIT_MILLIWATTS] = "mW",
		[UNIT_MILLIJOULES] = "mJ",
		[UNIT_MILLICELSIUS] = "millicelsius",
		[UNIT_HERTZ] = "Hz",
	};
	return names[unit];
}
