#include "render/records.h"

#include <math.h>

#include "base/text.h"
#include "render/amount.h"
#include "render/quote.h"
#include "render/screen.h"

enum { LEAST_WIDTH = 8 };

static bool is_unknown(enum field_type type, const struct field *field)
{
	return type == FIELD_TEXT ? !field->text : isnan(field->number);
}

static const char *data_text(struct arena *arena, bool json, enum field_type type,
			     const struct field *field)
{
	if (is_unknown(type, field))
		return json ? "null" : "";
	if (type == FIELD_TEXT)
		return json ? quote_json(arena, field->text) : quote_csv(arena, field->text);
	if (type == FIELD_INSTANT)
		return arena_printf(arena, json ? "\"%s\"" : "%s",
				    instant_text((int64_t)field->number, field->wall).text);
	return arena_printf(arena, "%s", exact_text(field->number, false).text);
}

static int write_data(FILE *out, bool json, const struct records *records, struct arena *arena)
{
	const struct field *field = records->fields;

	for (size_t i = 0; !json && i < records->column_count; i++)
		fprintf(out, "%s%s", i ? "," : "", records->columns[i].key);
	fputs(json ? "[" : "\n", out);
	for (size_t record = 0; record < records->count; record++) {
		for (size_t i = 0; i < records->column_count; i++) {
			const char *text =
				data_text(arena, json, records->columns[i].type, field++);
			if (!text)
				return -ENOMEM;
			if (json)
				fprintf(out, "%s\"%s\": %s",
					i	 ? ", "
					: record ? ",\n  {"
						 : "\n  {",
					records->columns[i].key, text);
			else
				fprintf(out, "%s%s", i ? "," : "", text);
		}
		fputs(json ? "}" : "\n", out);
	}
	fputs(json ? "\n]\n" : "", out);
	return 0;
}

static const char *shown_text(struct arena *arena, enum field_type type, const struct field *field)
{
	static const enum unit units[] = {
		[FIELD_COUNT] = UNIT_COUNT, [FIELD_BYTES] = UNIT_BYTES, [FIELD_DURATION] = UNIT_NS};

	if (is_unknown(type, field))
		return "-";
	if (field->text)
		return text_printable(arena, field->text, false);
	struct short_text text =
		type == FIELD_INSTANT ? instant_local_text((int64_t)field->number, field->wall, 0)
				      : amount_text(units[type], field->number);
	return arena_printf(arena, "%s", text.text);
}

/* Takes from the widest column that may shrink, until the table fits. */
static void fit(const struct records *records, size_t *widths, size_t room)
{
	size_t total = 0;

	for (size_t i = 0; i < records->column_count; i++)
		if (records->columns[i].title)
			total += widths[i] + (total ? SCREEN_COLUMN_GAP : 0);
	for (; total > room; total--) {
		size_t least = LEAST_WIDTH, *widest = &least;
		for (size_t i = 0; i < records->column_count; i++)
			if (records->columns[i].title && records->columns[i].fit != FIT_KEEP &&
			    widths[i] > *widest)
				widest = &widths[i];
		if (widest == &least)
			return;
		--*widest;
	}
}

static int write_table(FILE *out, const struct records *records, struct arena *arena)
{
	struct screen screen = screen_of(out);
	CLEANUP(screen_table_drop) struct libscols_table *table = screen_table(&screen);
	size_t widths[RECORD_MAX_COLUMNS] = {0}, columns = records->column_count;
	const char **texts = arena_alloc(arena, records->count * columns * sizeof(*texts));

	if (!table || !texts)
		return -ENOMEM;
	for (size_t i = 0; i < columns; i++) {
		const struct record_column *column = &records->columns[i];
		bool left = column->type == FIELD_TEXT || column->type == FIELD_INSTANT;
		int flags = column->fit == FIT_WRAP ? SCOLS_FL_WRAP : left ? 0 : SCOLS_FL_RIGHT;
		struct libscols_column *shown =
			column->title ? screen_column(table, column->title, flags) : NULL;
		if (column->title && !shown)
			return -ENOMEM;
		if (shown && column->fit == FIT_WRAP)
			scols_column_set_wrapfunc(shown, scols_wrapnl_chunksize,
						  scols_wrapnl_nextchunk, NULL);
		widths[i] = strlen(column->title ?: "");
		for (size_t at = i; at < records->count * columns; at += columns) {
			if (!(texts[at] = shown_text(arena, column->type, &records->fields[at])))
				return -ENOMEM;
			widths[i] = MAX(widths[i], screen_text_width(texts[at]));
		}
	}
	fit(records, widths, screen.width);

	for (size_t record = 0; record < records->count; record++) {
		struct libscols_line *line = scols_table_new_line(table, NULL);
		for (size_t i = 0, shown = 0; i < columns; i++) {
			if (!records->columns[i].title)
				continue;
			const char *text = texts[record * columns + i];
			text = records->columns[i].fit == FIT_WRAP
				       ? screen_wrap(arena, text, widths[i])
				       : screen_shorten(&screen, arena, text, widths[i]);
			if (!line || !text || scols_line_set_data(line, shown++, text) < 0)
				return -ENOMEM;
		}
	}
	return screen_print(&screen, table);
}

int render_records(FILE *out, enum format format, const struct records *records, struct error *err)
{
	CLEANUP(arena_free) struct arena arena = {0};
	int rc = format == FORMAT_TABLE ? write_table(out, records, &arena)
					: write_data(out, format == FORMAT_JSON, records, &arena);

	return rc < 0 ? error_memory(err) : 0;
}
