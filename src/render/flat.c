#include "render/flat.h"

#include <math.h>

#include "render/amount.h"

struct flat {
	FILE *out;
	struct answer *answer;
	const struct flat_syntax *syntax;
	struct arena arena;
	VECTOR(const char *) fields[SCAN_MAX_DIMENSIONS]; /* By label. */
	struct short_text time;
	size_t written;
};

static void flat_free(struct flat *flat)
{
	for (size_t i = 0; i < SCAN_MAX_DIMENSIONS; i++)
		vector_free(&flat->fields[i]);
	arena_free(&flat->arena);
}

size_t flat_names(const struct answer *answer, const char *names[FLAT_MAX_FIELDS])
{
	size_t count = 0;

	if (answer->step_ns)
		names[count++] = "time";
	for (size_t i = 0; i < answer->groups.depth; i++)
		names[count++] = answer->groups.dimensions[i];
	for (size_t i = 0; i < answer->metric_count; i++)
		names[count++] = answer->metrics[i].def->name;
	return count;
}

static const char *label_field(struct flat *flat, size_t dimension, uint32_t label)
{
	struct labels *labels = &flat->answer->groups.labels[dimension];

	if (label == LABEL_UNKNOWN)
		return flat->syntax->unknown;
	if (vector_extend(&flat->fields[dimension], (size_t)label + 1) < 0)
		return NULL;
	const char **field = &flat->fields[dimension].items[label];
	if (!*field) {
		const char *text = labels_text(labels, label);
		bool bare = labels->def->form == FORM_NUMBER && label >= LABEL_FIRST_REAL;
		*field = text && !bare ? flat->syntax->quote(&flat->arena, text) : text;
	}
	return *field;
}

static int write_record(struct flat *flat, const uint32_t *labels, const long double *values)
{
	const struct flat_syntax *syntax = flat->syntax;
	const struct answer *answer = flat->answer;
	const char *const *lead = syntax->leads;

	if (flat->written++)
		fputs_unlocked(syntax->between_records, flat->out);
	if (answer->step_ns) {
		fputs_unlocked(*lead++, flat->out);
		fputs_unlocked(syntax->instant_quote, flat->out);
		fputs_unlocked(flat->time.text, flat->out);
		fputs_unlocked(syntax->instant_quote, flat->out);
	}
	for (size_t i = 0; i < answer->groups.depth; i++) {
		const char *field = label_field(flat, i, labels[i]);
		if (!field)
			return -ENOMEM;
		fputs_unlocked(*lead++, flat->out);
		fputs_unlocked(field, flat->out);
	}
	for (size_t i = 0; i < answer->metric_count; i++) {
		struct short_text value =
			exact_text(values[i], metric_is_fractional(&answer->metrics[i]));
		fputs_unlocked(*lead++, flat->out);
		fputs_unlocked(*value.text ? value.text : syntax->unknown, flat->out);
	}
	fputs_unlocked(syntax->after_record, flat->out);
	return 0;
}

static bool is_gap(const struct answer *answer, size_t row)
{
	for (size_t i = 0; i < answer->metric_count; i++)
		if (!isnan(answer_values(answer, row)[i]))
			return false;
	return !answer->rows.items[row].covered_ns;
}

int flat_write(FILE *out, struct answer *answer, const struct flat_syntax *syntax)
{
	CLEANUP(flat_free) struct flat flat = {.out = out, .answer = answer, .syntax = syntax};
	uint32_t labels[SCAN_MAX_DIMENSIONS] = {0};
	size_t dimensions = answer->groups.depth;

	for (size_t i = 0; i < answer->rows.count; i++) {
		const struct answer_row *row = &answer->rows.items[i];
		if (row->depth)
			labels[row->depth - 1] = row->label;
		else if (answer->step_ns)
			flat.time = instant_text(answer_step_ns(answer, row), answer->wall);
		if (answer_row_has_children(answer, i))
			continue;
		/* Where there are no groups, only a gap among the steps gets a record. */
		if (!row->depth && dimensions && !(answer->step_ns && is_gap(answer, i)))
			continue;
		for (size_t deeper = row->depth; deeper < dimensions; deeper++)
			labels[deeper] = row->depth ? LABEL_OTHER : LABEL_UNKNOWN;
		TRY(write_record(&flat, labels, answer_values(answer, i)));
	}
	return 0;
}
