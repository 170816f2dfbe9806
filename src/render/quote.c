#include "render/quote.h"

#include <json.h>
#include <string.h>

#include "base/text.h"

const char *quote_csv(struct arena *arena, const char *name)
{
	const char *text = text_printable(arena, name, false);
	if (!text)
		return NULL;

	/* A spreadsheet would run these as formulas, and may split at semicolons. */
	char first = text[strspn(text, " ")];
	bool formula = first && strchr("=+-@", first);
	bool quoted = strpbrk(text, ",\";");
	char *field = arena_alloc(arena, 2 * strlen(text) + 4), *at = field;
	if (!field)
		return NULL;
	if (quoted)
		*at++ = '"';
	if (formula)
		*at++ = '\'';
	for (; *text; text++) {
		if (*text == '"')
			*at++ = '"';
		*at++ = *text;
	}
	if (quoted)
		*at = '"';
	return field;
}

const char *quote_json(struct arena *arena, const char *name)
{
	const char *text = text_printable(arena, name, true);
	json_object *string = text ? json_object_new_string(text) : NULL;
	size_t length = 0;

	if (!string)
		return NULL;
	text = json_object_to_json_string_length(string, JSON_C_TO_STRING_NOSLASHESCAPE, &length);
	text = text ? arena_copy(arena, text, length) : NULL;
	json_object_put(string);
	return text;
}
