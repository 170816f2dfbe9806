/* A plain list of records, in any format. One table of columns gives titles, keys and types. */
#pragma once

#include "render/render.h"

enum field_type { FIELD_TEXT, FIELD_COUNT, FIELD_BYTES, FIELD_DURATION, FIELD_INSTANT };

/* What happens to text that a terminal has no room for. */
enum field_fit { FIT_KEEP, FIT_SHORTEN, FIT_WRAP };

struct record_column {
	const char *key;
	const char *title; /* NULL leaves it out of the table. */
	enum field_type type;
	enum field_fit fit;
};

struct field {
	const char *text;   /* NULL is unknown. Beside a number, it stands for it in a table. */
	bool wall;	    /* Whether an instant is a wall time. */
	long double number; /* NaN is unknown. */
};

enum { RECORD_MAX_COLUMNS = 32 };

struct records {
	const struct record_column *columns;
	size_t column_count;
	const struct field *fields; /* By record, then column. */
	size_t count;
};

/* JSON is an array of objects. */
int render_records(FILE *out, enum format format, const struct records *records, struct error *err);
