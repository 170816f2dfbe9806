#include "render/screen.h"

#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <string.h>
#include <sys/ioctl.h>
#include <wchar.h>

static bool variable_set(const char *name)
{
	const char *value = getenv(name);

	return value && *value;
}

size_t screen_width(FILE *out)
{
	struct winsize size = {0};
	size_t columns = strtoul(getenv("COLUMNS") ?: "", NULL, 10);

	ioctl(fileno(out), TIOCGWINSZ, &size);
	return columns ?: size.ws_col ?: SIZE_MAX;
}

struct screen screen_of(FILE *out)
{
	struct screen screen = {.out = out, .width = screen_width(out)};

	screen.color = isatty(fileno(out)) && !variable_set("NO_COLOR") &&
		       strcmp(getenv("TERM") ?: "", "dumb") != 0;

	/* Containers set no locale, and their terminals speak UTF-8. */
	const char *locale =
		variable_set("LC_ALL") || variable_set("LC_CTYPE") ? setlocale(LC_CTYPE, "") : NULL;
	screen.utf8 = !locale || strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	setlocale(LC_CTYPE, "C.UTF-8");
	return screen;
}

struct libscols_table *screen_table(const struct screen *screen)
{
	CLEANUP(screen_table_drop) struct libscols_table *table = scols_new_table();
	struct libscols_symbols *symbols = scols_new_symbols();

	bool failed = !table || !symbols ||
		      scols_symbols_set_branch(symbols, screen->utf8 ? "├─ " : "|- ") ||
		      scols_symbols_set_vertical(symbols, screen->utf8 ? "│  " : "|  ") ||
		      scols_symbols_set_right(symbols, screen->utf8 ? "└─ " : "`- ") ||
		      scols_table_set_symbols(table, symbols) ||
		      scols_table_set_column_separator(table, "  ");
	scols_unref_symbols(symbols);
	if (failed)
		return NULL;
	/* Callers fit the text, and have escaped it. */
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_enable_noencoding(table, true);
	scols_table_enable_colors(table, screen->color);
	return TAKE(table);
}

struct libscols_column *screen_column(struct libscols_table *table, const char *title, int flags)
{
	struct libscols_column *column = scols_table_new_column(table, title, 0, flags);

	return column && scols_cell_set_color(scols_column_get_header(column), "bold") == 0 ? column
											    : NULL;
}

void screen_table_drop(struct libscols_table **table)
{
	scols_unref_table(*table);
}

int screen_print(const struct screen *screen, struct libscols_table *table)
{
	CLEANUP(mem_free) char *text = NULL;

	if (scols_print_table_to_string(table, &text) < 0)
		return -ENOMEM;
	for (const char *line = text; line && *line;) {
		size_t length = strcspn(line, "\n"), shown = length;
		while (shown && line[shown - 1] == ' ')
			shown--;
		fprintf(screen->out, "%.*s\n", (int)shown, line);
		line += length + (line[length] == '\n');
	}
	return 0;
}

/* Steps over one character, and gives its width. */
static size_t take_character(const char **at)
{
	mbstate_t state = {0};
	wchar_t character;
	size_t length = mbrtowc(&character, *at, strnlen(*at, 4), &state);

	*at += length <= 4 ? length : 1;
	return length <= 4 ? MAX(wcwidth(character), 0) : 1;
}

size_t screen_text_width(const char *text)
{
	size_t width = 0;

	while (*text)
		width += take_character(&text);
	return width;
}

const char *screen_shorten(const struct screen *screen, struct arena *arena, const char *text,
			   size_t width)
{
	size_t left = screen_text_width(text), head_width = 0;
	const char *head_end = text, *tail = text;

	if (left <= width)
		return text;
	width = MAX(width, 1) - 1;
	for (const char *at = text; (head_width += take_character(&at)) <= width * 2 / 5;)
		head_end = at;
	while (*tail && left > width - width * 2 / 5)
		left -= take_character(&tail);
	return arena_printf(arena, "%.*s%s%s", (int)(head_end - text), text,
			    screen->utf8 ? "…" : "~", tail);
}

const char *screen_wrap(struct arena *arena, const char *text, size_t width)
{
	char *copy = arena_copy(arena, text, strlen(text)), *line = copy, *space = NULL;

	for (char *at = copy; at && *at; at++) {
		space = *at == ' ' ? at : space;
		if ((size_t)(at - line) >= width && space) {
			*space = '\n';
			line = TAKE(space) + 1;
		}
	}
	return copy;
}

int screen_paragraph(FILE *out, const char *text)
{
	CLEANUP(arena_free) struct arena arena = {0};

	text = text ? screen_wrap(&arena, text, screen_width(out)) : NULL;
	if (!text)
		return -ENOMEM;
	fprintf(out, "%s\n", text);
	return 0;
}
