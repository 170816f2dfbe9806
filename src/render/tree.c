/* An answer as a tree with subtotals, shares and bars. */
#include <ctype.h>
#include <math.h>

#include "base/text.h"
#include "render/amount.h"
#include "render/render.h"
#include "render/screen.h"

enum { WIDEST_BAR = 25, NARROWEST_BAR = 8, NARROWEST_LABEL = 24, LEAST_LABEL = 6 };

#define COLOR_FAINT "\033[2m"

struct line {
	const char *label;
	size_t indent;
	const char *color;
	const char **cells; /* Each metric's value, then its share. */
	double bar;	    /* The first metric's share, or its value where it has none. */
	bool merged;
};

struct view {
	struct answer *answer;
	struct screen screen;
	struct arena arena;
	VECTOR(struct line) lines; /* The first holds the titles. */
	bool failed;
	/* The layout. A column that is not shown has a width of 0. */
	size_t label_width;
	size_t cell_widths[2 * QUERY_MAX_METRICS];
	size_t bar_width;
};

static void view_free(struct view *view)
{
	arena_free(&view->arena);
	vector_free(&view->lines);
}

static const char *checked(struct view *view, const char *text)
{
	view->failed |= !text;
	return text ?: "";
}

#define TEXT(view, ...) checked(view, arena_printf(&(view)->arena, __VA_ARGS__))

static struct line *add_line(struct view *view, const char *label, size_t indent, const char *color)
{
	struct line line = {
		label, indent, color,
		arena_alloc(&view->arena, 2 * view->answer->metric_count * sizeof(char *)), NAN};

	if (!line.cells || vector_push(&view->lines, line) < 0)
		return NULL;
	return &view->lines.items[view->lines.count - 1];
}

static const char *title(struct view *view, const char *lead, const char *name)
{
	char *text = arena_printf(&view->arena, "%s%s", lead, name);

	for (char *at = text ? text + strlen(lead) : NULL; at && *at; at++)
		*at = (char)(*at == '.' || *at == '_' ? ' ' : *at);
	for (char *at = text; at && *at; at++)
		*at = (char)toupper((unsigned char)*at);
	return checked(view, text);
}

static bool has_time_share(const struct answer_metric *metric)
{
	return metric->def->flags & METRIC_TIME_SHARE && metric->def->type == TYPE_COUNTER;
}

static int add_titles(struct view *view)
{
	const struct answer *answer = view->answer;
	const char *path = answer->step_ns ? "TIME" : "";

	for (size_t i = 0; i < answer->groups.depth; i++)
		path = title(view, *path ? TEXT(view, "%s / ", path) : "",
			     answer->groups.dimensions[i]);
	struct line *line = add_line(view, path, 0, NULL);
	if (!line)
		return -ENOMEM;
	for (size_t i = 0; i < answer->metric_count; i++) {
		const struct answer_metric *metric = &answer->metrics[i];
		bool plain = metric->aggregate.kind == AGGREGATE_SUM && !metric->unit_seconds;
		line->cells[2 * i] =
			title(view, plain ? "" : TEXT(view, "%s ", metric->aggregate.name),
			      metric->def->name);
		line->cells[2 * i + 1] = has_time_share(metric) ? (i ? "OF TIME" : "USAGE")
					 : metric->adds_up	? "SHARE"
								: "";
	}
	return 0;
}

static double share_of(const struct answer *answer, size_t index, long double value,
		       long double total, int64_t covered_ns)
{
	const struct answer_metric *metric = &answer->metrics[index];

	if (!has_time_share(metric))
		return metric->adds_up && total > 0 ? (double)(value / total) : NAN;
	if (metric->per_second)
		return (double)(value / NS_PER_S);
	/* A row knows only the first metric's covered time. */
	return metric->covered_ns == answer->metrics[0].covered_ns && covered_ns
		       ? (double)(value / covered_ns)
		       : NAN;
}

static void fill_line(struct view *view, struct line *line, const long double *values,
		      const long double *totals, int64_t covered_ns)
{
	const struct answer *answer = view->answer;

	for (size_t i = 0; i < answer->metric_count; i++) {
		double share = share_of(answer, i, values[i], totals[i], covered_ns);
		line->cells[2 * i] =
			TEXT(view, "%s", metric_text(&answer->metrics[i], values[i]).text);
		line->cells[2 * i + 1] = TEXT(view, "%s", percent_text(share).text);
		if (!i)
			line->bar = *view->lines.items[0].cells[1] ? share : (double)values[0];
	}
}

static const char *step_label(struct view *view, const struct answer_row *row)
{
	const struct answer *answer = view->answer;
	int decimals = 0;

	for (int64_t unit = NS_PER_S; answer->step_ns % unit && decimals < 9; unit /= 1000)
		decimals += 3;
	if (answer->first_step_ns % NS_PER_S)
		decimals = MAX(decimals, 3);
	struct short_text time =
		instant_local_text(answer_step_ns(answer, row), answer->wall, decimals);
	/* The line below the table gives the date. */
	bool dated = !answer->wall || span_length(answer->range) > NS_PER_S * 12 * 3600;
	return TEXT(view, "%s", dated ? time.text : strchr(time.text, ' ') + 1);
}

static const char *group_label(struct view *view, const struct answer_row *row)
{
	struct labels *labels = &view->answer->groups.labels[row->depth - 1];
	const char *text = checked(view, labels_text(labels, row->label));

	if (row->label == LABEL_UNKNOWN)
		return "-";
	if (row->label >= LABEL_FIRST_REAL && labels->def->prefix)
		text = TEXT(view, "%s%s", labels->def->prefix, text);
	return checked(view, text_printable(&view->arena, text, false));
}

static int add_rows(struct view *view, bool with_total)
{
	const struct answer *answer = view->answer;
	struct line *line;

	for (size_t i = 0; i < answer->rows.count; i++) {
		const struct answer_row *row = &answer->rows.items[i];
		if (!row->depth && !answer->step_ns)
			continue;
		size_t indent = row->depth - !answer->step_ns;
		bool special = row->depth && row->label < LABEL_FIRST_REAL;
		bool heading = !indent && answer_row_has_children(answer, i);
		line = add_line(view, row->depth ? group_label(view, row) : step_label(view, row),
				indent,
				special	  ? COLOR_FAINT
				: heading ? "bold"
					  : NULL);
		if (!line)
			return -ENOMEM;
		fill_line(view, line, answer_values(answer, i), answer->totals, row->covered_ns);
		line->merged = row->depth && row->label == LABEL_OTHER;
	}
	if (!with_total && view->lines.count > 1)
		return 0;
	if (!(line = add_line(view, "total", 0, "bold")))
		return -ENOMEM;
	fill_line(view, line, answer->totals, answer->totals, answer->metrics[0].covered_ns);
	line->bar = NAN;
	return 0;
}

static size_t total_width(const struct view *view)
{
	size_t width =
		view->label_width + (view->bar_width ? view->bar_width + SCREEN_COLUMN_GAP : 0);

	for (size_t i = 0; i < 2 * view->answer->metric_count; i++)
		width += view->cell_widths[i] ? view->cell_widths[i] + SCREEN_COLUMN_GAP : 0;
	return width;
}

static void shrink(const struct view *view, size_t *width, size_t least)
{
	size_t excess = total_width(view) - MIN(total_width(view), view->screen.width);

	if (*width > least)
		*width -= MIN(excess, *width - least);
}

/* What does not fit goes in this order: the bar's length, long labels, later shares, the bar. */
static void lay_out(struct view *view)
{
	size_t cells = 2 * view->answer->metric_count;

	VECTOR_EACH(line, &view->lines) {
		size_t label = line->indent * SCREEN_TREE_INDENT + screen_text_width(line->label);
		view->label_width = MAX(view->label_width, label);
		for (size_t i = 0; i < cells; i++)
			view->cell_widths[i] = MAX(view->cell_widths[i], strlen(line->cells[i]));
		if (line->bar > 0 && !line->merged)
			view->bar_width = WIDEST_BAR;
	}
	shrink(view, &view->bar_width, NARROWEST_BAR);
	shrink(view, &view->label_width, NARROWEST_LABEL);
	for (size_t i = cells - 1; i > 1 && total_width(view) > view->screen.width; i -= 2)
		view->cell_widths[i] = 0;
	if (total_width(view) > view->screen.width)
		view->bar_width = 0;
	shrink(view, &view->label_width, LEAST_LABEL);
}

static const char *bar_text(struct view *view, double fraction)
{
	static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
	char bar[WIDEST_BAR * sizeof("█")], *at = bar;
	int left = fraction > 0 ? (int)(MIN(fraction, 1) * (double)view->bar_width * 8 + 0.5) : 0;

	*at = '\0';
	for (; left > 0; left -= 8)
		at = stpcpy(at, view->screen.utf8 ? eighths[MIN(left, 8)] : left >= 4 ? "#" : "");
	return TEXT(view, "%s", bar);
}

/* A share of time is drawn against one CPU, until some row has more than that. */
static double bar_scale(const struct view *view)
{
	double scale = has_time_share(&view->answer->metrics[0]) ? 1 : 0;

	VECTOR_EACH(line, &view->lines)
		if (line->bar > scale && !line->merged)
			scale = line->bar;
	return scale;
}

static int set_cell(struct libscols_line *row, size_t *column, const char *text, const char *color)
{
	struct libscols_cell *cell = scols_line_get_cell(row, (*column)++);

	return scols_cell_set_data(cell, text) || (color && scols_cell_set_color(cell, color))
		       ? -ENOMEM
		       : 0;
}

static int print(struct view *view)
{
	CLEANUP(screen_table_drop) struct libscols_table *table = screen_table(&view->screen);
	struct libscols_line *parents[SCAN_MAX_DIMENSIONS + 2] = {NULL};
	size_t cells = 2 * view->answer->metric_count;
	const struct line *titles = view->lines.items;
	double scale = bar_scale(view);

	if (!table ||
	    !screen_column(table,
			   checked(view, screen_shorten(&view->screen, &view->arena, titles->label,
							view->label_width)),
			   SCOLS_FL_TREE))
		return -ENOMEM;
	for (size_t i = 0; i < cells; i++)
		if ((view->cell_widths[i] &&
		     !screen_column(table, titles->cells[i], SCOLS_FL_RIGHT)) ||
		    (i == 1 && view->bar_width && !screen_column(table, "", 0)))
			return -ENOMEM;

	for (const struct line *line = titles + 1; line < titles + view->lines.count; line++) {
		struct libscols_line *row = scols_table_new_line(table, parents[line->indent]);
		size_t column = 0,
		       indent = MIN(line->indent * SCREEN_TREE_INDENT, view->label_width);
		const char *label = screen_shorten(&view->screen, &view->arena, line->label,
						   view->label_width - indent);
		if (!row)
			return -ENOMEM;
		parents[line->indent + 1] = row;
		TRY(set_cell(row, &column, checked(view, label), line->color));
		for (size_t i = 0; i < cells; i++) {
			if (view->cell_widths[i])
				TRY(set_cell(row, &column, line->cells[i], line->color));
			if (i == 1 && view->bar_width)
				TRY(set_cell(row, &column,
					     bar_text(view, line->merged ? 0 : line->bar / scale),
					     line->indent ? "blue" : "cyan"));
		}
	}
	return view->failed ? -ENOMEM : screen_print(&view->screen, table);
}

int render_tree(FILE *out, struct answer *answer, bool with_total)
{
	CLEANUP(view_free) struct view view = {.answer = answer, .screen = screen_of(out)};

	TRY(add_titles(&view));
	TRY(add_rows(&view, with_total));
	lay_out(&view);
	return print(&view);
}
