/*
 * Steps along a line. The reader ends each line with a byte that no loop here accepts, and keeps
 * SCAN_SLACK readable bytes after it, so these need no bound. Each gives NULL if it does not match.
 */
#pragma once

#include <string.h>

#include "base/macros.h"

enum {
	SCAN_SLACK = 64
};

static inline bool is_digit(char c)
{
	return (unsigned char)(c - '0') < 10;
}

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static inline bool is_word(char c)
{
	return (unsigned char)((c | 0x20) - 'a') < 26 || is_digit(c) || c == '_';
}

static inline const char *scan_blanks(const char *at)
{
	while (is_blank(*at))
		at++;
	return at;
}

static inline const char *scan_literal(const char *at, const char *literal)
{
	return memcmp(at, literal, strlen(literal)) == 0 ? at + strlen(literal) : NULL;
}

/* At most 20 digits. */
static inline const char *scan_digits(const char *at, uint64_t *out)
{
	const char *start = at;
	uint64_t value = 0;

	for (; is_digit(*at); at++)
		value = value * 10 + (*at - '0');
	*out = value;
	return at > start && at - start <= 20 ? at : NULL;
}

/* With or without 0x. */
static inline const char *scan_hex(const char *at, uint64_t *out)
{
	const char *start = at = scan_literal(at, "0x") ?: at;
	uint64_t value = 0;

	for (; is_digit(*at) || (unsigned char)((*at | 0x20) - 'a') < 6; at++)
		value = value << 4 | ((*at & 0xf) + (*at >> 6) * 9);
	*out = value;
	return at > start && at - start <= 16 ? at : NULL;
}

/* Decimal with an optional sign, or hexadecimal after 0x. */
static inline const char *scan_number(const char *at, uint64_t *out)
{
	if (UNLIKELY(*at == '-')) {
		at = scan_digits(at + 1, out);
		*out = -*out;
		return at;
	}
	return UNLIKELY(at[1] == 'x' && *at == '0') ? scan_hex(at, out) : scan_digits(at, out);
}
