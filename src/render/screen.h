/* What a stream can show, and libsmartcols tables set up for it. */
#pragma once

#include <libsmartcols.h>

#include "base/arena.h"

enum { SCREEN_COLUMN_GAP = 2, SCREEN_TREE_INDENT = 3 };

struct screen {
	FILE *out;
	size_t width;
	bool color;
	bool utf8;
};

/* SIZE_MAX unless it is a terminal or $COLUMNS is set. */
size_t screen_width(FILE *out);
/* Also sets the process's LC_CTYPE, by which libsmartcols measures text. */
struct screen screen_of(FILE *out);

/* These give NULL if memory ran out. */
struct libscols_table *screen_table(const struct screen *screen);
struct libscols_column *screen_column(struct libscols_table *table, const char *title, int flags);
void screen_table_drop(struct libscols_table **table);
/* Writes it without the spaces that pad its last column. Gives 0 or -ENOMEM. */
int screen_print(const struct screen *screen, struct libscols_table *table);

/* The columns that printable UTF-8 takes. */
size_t screen_text_width(const char *text);
/* Cuts out the middle, since a path's end and a process's pid matter as much as the start. */
const char *screen_shorten(const struct screen *screen, struct arena *arena, const char *text,
			   size_t width);
/* Breaks a sentence into lines at its spaces. */
const char *screen_wrap(struct arena *arena, const char *text, size_t width);
/* Writes such lines. Gives 0 or -ENOMEM. */
int screen_paragraph(FILE *out, const char *text);
