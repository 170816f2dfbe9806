#include "store/manifest.h"

#include <stdio.h>

#include "model/sink.h"

enum { MAX_NOTES = 256 };

int manifest_add_note(struct manifest *manifest, unsigned metric, const char *text)
{
	VECTOR_EACH(note, &manifest->notes)
		if (note->metric == metric && strcmp(note->text, text) == 0)
			return 0;
	if (manifest->notes.count == MAX_NOTES)
		return 0;

	TRY(vector_reserve(&manifest->notes, manifest->notes.count + 1));
	struct note note = {.metric = metric, .text = strdup(text)};
	if (!note.text)
		return -ENOMEM;
	manifest->notes.items[manifest->notes.count++] = note;
	return 1;
}

void manifest_pack(struct buffer *out, const struct manifest *manifest)
{
	const struct origin *origin = &manifest->origin;

	buffer_put_varint(out, origin->role);
	buffer_put_varint(out, origin->partial);
	buffer_put_text(out, origin->host);
	buffer_put_text(out, origin->pool);
	buffer_put_text(out, origin->boot);
	buffer_put_text(out, origin->title);
	buffer_put_varint(out, origin->has_wall_clock);
	buffer_put_varint(out, zigzag(origin->has_wall_clock ? origin->wall_offset_ns : 0));
	buffer_put_varint(out, origin->resolution_ns);
	buffer_put_varint(out, origin->owner);
	buffer_put_varint(out, origin->ancestor_count);
	for (unsigned i = 0; i < origin->ancestor_count; i++)
		buffer_put_varint(out, origin->ancestors[i]);

	for (unsigned metric = 0; metric < SCHEMA_MAX_METRICS; metric++)
		if (manifest->declared[metric])
			buffer_put_varint(out, metric + 1);
	buffer_put_varint(out, 0);

	buffer_put_varint(out, manifest->notes.count);
	VECTOR_EACH(note, &manifest->notes) {
		buffer_put_varint(out, note->metric);
		buffer_put_text(out, note->text);
	}
}

int manifest_unpack(struct cursor *in, struct manifest *manifest)
{
	struct origin *origin = &manifest->origin;

	manifest_free(manifest);
	origin->role = cursor_below(in, ROLE_COUNT);
	origin->partial = cursor_below(in, 2);
	snprintf(origin->host, sizeof(origin->host), "%s", cursor_text(in));
	snprintf(origin->pool, sizeof(origin->pool), "%s", cursor_text(in));
	snprintf(origin->boot, sizeof(origin->boot), "%s", cursor_text(in));
	snprintf(origin->title, sizeof(origin->title), "%s", cursor_text(in));
	origin->has_wall_clock = cursor_below(in, 2);
	origin->wall_offset_ns = unzigzag(cursor_below(in, zigzag(TIME_LIMIT_NS) + 1));
	origin->resolution_ns = (int64_t)cursor_below(in, TIME_LIMIT_NS);
	origin->owner = cursor_varint(in);
	origin->ancestor_count = cursor_below(in, ORIGIN_MAX_ANCESTORS + 1);
	for (unsigned i = 0; i < origin->ancestor_count; i++)
		origin->ancestors[i] = cursor_varint(in);

	for (uint64_t metric; (metric = cursor_below(in, SCHEMA_MAX_METRICS + 1));)
		manifest->declared[metric - 1] = true;

	for (uint64_t notes = cursor_below(in, MAX_NOTES + 1); notes; notes--) {
		unsigned metric = cursor_below(in, SINK_PROCESSES + 1);
		TRY(manifest_add_note(manifest, metric, cursor_text(in)));
	}
	return 0;
}

void manifest_free(struct manifest *manifest)
{
	VECTOR_EACH(note, &manifest->notes)
		free(note->text);
	vector_free(&manifest->notes);
	*manifest = (struct manifest){0};
}

void schema_pack(struct buffer *out, const struct schema *schema)
{
	buffer_put_varint(out, schema->kind_count);
	for (unsigned i = 0; i < schema->kind_count; i++) {
		buffer_put_text(out, schema->kinds[i].name);
		buffer_put_varint(out, schema->kinds[i].parent);
	}
	buffer_put_varint(out, schema->dimension_count);
	for (unsigned i = 0; i < schema->dimension_count; i++) {
		const struct dimension_def *def = &schema->dimensions[i];
		buffer_put_text(out, def->name);
		buffer_put_varint(out, def->kind);
		buffer_put_varint(out, def->form);
		buffer_put_varint(out, def->text);
		buffer_put_text(out, def->prefix ?: "");
		buffer_put_text(out, def->help ?: "");
	}
	buffer_put_varint(out, schema->metric_count);
	for (unsigned i = 0; i < schema->metric_count; i++) {
		const struct metric_def *def = &schema->metrics[i];
		buffer_put_text(out, def->name);
		buffer_put_varint(out, def->type);
		buffer_put_varint(out, def->unit);
		buffer_put_varint(out, def->from);
		buffer_put_varint(out, def->to);
		buffer_put_varint(out, def->flags);
		buffer_put_text(out, def->help ?: "");
	}
}

void schema_unpack(struct cursor *in, struct schema *schema)
{
	struct error ignored;

	/* Adding each definition checks it, and a repeated one would not get the next index. */
	schema->kind_count = schema->dimension_count = schema->metric_count = 0;
	for (int i = 0, count = (int)cursor_below(in, SCHEMA_MAX_KINDS + 1); i < count; i++) {
		struct kind_def def = {.name = cursor_text(in)};
		def.parent = cursor_below(in, SCHEMA_MAX_KINDS);
		if (schema_add_kind(schema, &def, &ignored) != i)
			cursor_fail(in);
	}
	for (int i = 0, count = (int)cursor_below(in, SCHEMA_MAX_DIMENSIONS + 1); i < count; i++) {
		struct dimension_def def = {.name = cursor_text(in)};
		def.kind = cursor_below(in, SCHEMA_MAX_KINDS);
		def.form = cursor_below(in, FORM_COUNT);
		def.text = cursor_below(in, RESOURCE_MAX_TEXTS);
		def.prefix = cursor_text(in);
		def.help = cursor_text(in);
		if (schema_add_dimension(schema, &def, &ignored) != i)
			cursor_fail(in);
	}
	for (int i = 0, count = (int)cursor_below(in, SCHEMA_MAX_METRICS + 1); i < count; i++) {
		struct metric_def def = {.name = cursor_text(in)};
		def.type = cursor_below(in, TYPE_COUNT);
		def.unit = cursor_below(in, UNIT_LIMIT);
		def.from = cursor_below(in, SCHEMA_MAX_KINDS);
		def.to = cursor_below(in, SCHEMA_MAX_KINDS);
		def.flags = cursor_below(in, UINT32_MAX);
		def.help = cursor_text(in);
		if (schema_add_metric(schema, &def, &ignored) != i)
			cursor_fail(in);
	}
}
