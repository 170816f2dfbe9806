#include "base/text.h"

#include <ctype.h>
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static locale_t utf8;

static void load_utf8(void)
{
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* These count as printable, but would reorder the text around a name. */
static bool changes_direction(wchar_t character)
{
	return (character >= 0x202a && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

/* The length of the printable character at `at`, or 0. */
static size_t printable_length(const char *at, bool keep_controls)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	unsigned char byte = *at;

	if (byte < 0x80)
		return byte && byte != 0x7f && (byte >= 0x20 || keep_controls);

	pthread_once(&once, load_utf8);
	locale_t previous = uselocale(utf8);
	mbstate_t state = {0};
	wchar_t character;
	size_t length = mbrtowc(&character, at, strnlen(at, 4), &state);
	bool printable = length <= 4 && iswprint(character) && !changes_direction(character);
	uselocale(previous);
	return printable ? length : 0;
}

const char *text_printable(struct arena *arena, const char *name, bool keep_controls)
{
	const char *at = name;
	size_t length;

	while ((length = printable_length(at, keep_controls)))
		at += length;
	if (!*at)
		return name;

	char *escaped = arena_alloc(arena, strlen(name) * 4 + 1);
	if (!escaped)
		return NULL;
	for (char *out = escaped; *name; name += MAX(length, 1)) {
		length = printable_length(name, keep_controls);
		if (length)
			out = mempcpy(out, name, length);
		else
			out += snprintf(out, 5, "\\x%02x", (unsigned char)*name);
	}
	return escaped;
}

enum { LONGEST_WORD = 80 };

/* Levenshtein's, ignoring case. */
static size_t edit_distance(const char *typed, const char *known)
{
	size_t length = strnlen(known, LONGEST_WORD);
	size_t costs[LONGEST_WORD + 1];

	for (size_t j = 0; j <= length; j++)
		costs[j] = j;
	for (; *typed; typed++) {
		size_t diagonal = costs[0]++;
		for (size_t j = 1; j <= length; j++) {
			size_t replace =
				diagonal + (tolower((unsigned char)*typed) != known[j - 1]);
			size_t insert_or_delete = MIN(costs[j], costs[j - 1]) + 1;
			diagonal = costs[j];
			costs[j] = MIN(replace, insert_or_delete);
		}
	}
	return costs[length];
}

void suggestion_offer(struct suggestion *suggestion, const char *known)
{
	size_t typed_length = strlen(suggestion->typed);
	size_t tolerance = typed_length > 3 ? 2 : 1;
	size_t distance = edit_distance(suggestion->typed, known);

	/* A part of the word counts as a far miss. */
	if (distance > tolerance) {
		if (typed_length < 3 || !strcasestr(known, suggestion->typed))
			return;
		distance = tolerance + 1;
	}
	if (!suggestion->best || distance < suggestion->distance) {
		suggestion->best = known;
		suggestion->distance = distance;
	}
}
