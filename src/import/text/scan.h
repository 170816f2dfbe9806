/*
 * Steps along a line. The reader ends each line with a byte that no loop here accepts, and keeps
 * SCAN_SLACK readable bytes after it, so these need no bound. Each gives NULL if it does not match.
 */
#pragma once

#include <endian.h>
#include <string.h>

#include "base/macros.h"

enum { SCAN_SLACK = 64 };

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

#define EACH_BYTE(byte) ((uint8_t)(byte)*UINT64_C(0x0101010101010101))

/* Eight bytes, of which the first is the lowest. */
static inline uint64_t word_at(const char *at)
{
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	return le64toh(word);
}

/* The high bit of each byte that equals `byte`. */
static inline uint64_t bytes_equal(uint64_t word, char byte)
{
	word ^= EACH_BYTE(byte);
	return ~(((word & EACH_BYTE(0x7f)) + EACH_BYTE(0x7f)) | word) & EACH_BYTE(0x80);
}

static inline const char *scan_blanks(const char *at)
{
	while (is_blank(*at))
		at++;
	return at;
}

/* The high bit of each byte from `first` to `last`, given that the word has none set. */
static inline uint64_t bytes_between(uint64_t word, char first, char last)
{
	return (word + EACH_BYTE(0x80 - first)) & ~(word + EACH_BYTE(0x7f - last));
}

/* Passes over all that is_word() accepts. */
static inline const char *scan_word(const char *at)
{
	for (;; at += 8) {
		uint64_t word = word_at(at);
		uint64_t low = word & EACH_BYTE(0x7f);
		uint64_t accepted = bytes_between(low | EACH_BYTE(0x20), 'a', 'z') |
				    bytes_between(low, '0', '9') | bytes_between(low, '_', '_');
		uint64_t others = (~accepted | word) & EACH_BYTE(0x80);
		if (others)
			return at + __builtin_ctzll(others) / 8;
	}
}

static inline const char *scan_literal(const char *at, const char *literal)
{
	return memcmp(at, literal, strlen(literal)) == 0 ? at + strlen(literal) : NULL;
}

/* At most 20 digits. */
static inline const char *scan_digits(const char *at, uint64_t *out)
{
	const char *start = at;
	uint64_t value = word_at(at) ^ EACH_BYTE('0');
	uint64_t others = (value | (value + EACH_BYTE(0x76))) & EACH_BYTE(0x80);

	/* Up to seven digits are joined in pairs, with no branch on their number. */
	if (LIKELY(others)) {
		unsigned count = __builtin_ctzll(others) / 8;
		value = value << (63 - count * 8) << 1;
		value = (value * 10 + (value >> 8)) & 0x00ff00ff00ff00ff;
		value = (value * 100 + (value >> 16)) & 0x0000ffff0000ffff;
		*out = (uint32_t)(value * 10000 + (value >> 32));
		return count ? at + count : NULL;
	}
	for (value = 0; is_digit(*at); at++)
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
