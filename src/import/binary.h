/* Reading binary traces: numbers in the byte order of the traced machine, parts and texts. */
#pragma once

#include "base/bytes.h"

static const bool HOST_IS_BIG_ENDIAN = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;

static inline uint16_t load_u16(const uint8_t *at, bool swap)
{
	uint16_t value;

	memcpy(&value, at, sizeof(value));
	return UNLIKELY(swap) ? __builtin_bswap16(value) : value;
}

static inline uint32_t load_u32(const uint8_t *at, bool swap)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return UNLIKELY(swap) ? __builtin_bswap32(value) : value;
}

static inline uint64_t load_u64(const uint8_t *at, bool swap)
{
	uint64_t value;

	memcpy(&value, at, sizeof(value));
	return UNLIKELY(swap) ? __builtin_bswap64(value) : value;
}

/* `size` is 1, 2, 4 or 8. */
static inline uint64_t load_number(const uint8_t *at, unsigned size, bool swap)
{
	return size == 4   ? load_u32(at, swap)
	       : size == 8 ? load_u64(at, swap)
	       : size == 2 ? load_u16(at, swap)
			   : *at;
}

/* 0 on failure. */
static inline uint64_t take_number(struct cursor *in, unsigned size, bool swap)
{
	const uint8_t *at = cursor_take(in, size);

	return at ? load_number(at, size, swap) : 0;
}

/* The next `size` bytes as a cursor, which has failed too if there are fewer. */
static inline struct cursor take_part(struct cursor *in, uint64_t size)
{
	const uint8_t *at = cursor_take(in, size);

	return at ? cursor_over(at, size) : *in;
}

/* Bytes that follow their own count, which takes `size` bytes. */
static inline struct cursor take_counted(struct cursor *in, unsigned size, bool swap)
{
	return take_part(in, take_number(in, size, swap));
}

/* The text up to the next newline, which is taken too, or else all. */
static inline struct cursor take_line(struct cursor *in)
{
	const uint8_t *newline = memchr(in->at, '\n', cursor_left(in));
	struct cursor line = take_part(in, (newline ?: in->end) - in->at);

	cursor_take(in, newline != NULL);
	return line;
}

/* Whether `word` and its NUL come next, in which case they are taken. */
static inline bool take_word(struct cursor *in, const char *word)
{
	size_t size = strlen(word) + 1;

	return cursor_left(in) >= size && !memcmp(in->at, word, size) && cursor_take(in, size);
}

/* Copies what is left, up to any NUL, as far as it fits. */
static inline void copy_text(char *to, size_t room, struct cursor in)
{
	size_t size = strnlen((const char *)in.at, MIN(cursor_left(&in), room - 1));

	memcpy(to, in.at, size);
	to[size] = '\0';
}
