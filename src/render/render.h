/* Writes answers as a table, JSON or CSV. The caller checks the stream for write errors. */
#pragma once

#include <stdio.h>

#include "query/query.h"

enum format { FORMAT_TABLE, FORMAT_JSON, FORMAT_CSV };

int format_parse(const char *text, enum format *out, struct error *err);

/* A table ends with render_coverage(). Only JSON holds the answer's notes. */
int render_answer(FILE *out, enum format format, struct answer *answer, struct error *err);

/* The parts of render_answer(). Each gives 0 or -ENOMEM. */
int render_tree(FILE *out, struct answer *answer, bool with_total);
int render_json(FILE *out, struct answer *answer);
int render_csv(FILE *out, struct answer *answer);
/* Only the JSON array of rows, for a report that holds answers. */
int render_json_rows(FILE *out, struct answer *answer);

/* One line: the range, how much of it is covered, and the resolution. Nothing if there is no data.
 */
void render_coverage(FILE *out, const struct answer *answer);
