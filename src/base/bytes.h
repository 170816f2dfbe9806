/* Writing and reading byte strings. Failure is sticky, so callers check once at the end. */
#pragma once

#include "base/vector.h"

struct buffer {
	VECTOR(uint8_t) bytes;
	bool failed;
};

/* Room for `size` bytes past the end, which the caller fills and counts; NULL on failure. */
static inline uint8_t *buffer_room(struct buffer *out, size_t size)
{
	out->failed |= vector_reserve(&out->bytes, out->bytes.count + MAX(size, 1)) < 0;
	return out->failed ? NULL : out->bytes.items + out->bytes.count;
}

static inline void buffer_put(struct buffer *out, const void *bytes, size_t size)
{
	uint8_t *room = buffer_room(out, size);

	if (room && size) {
		memcpy(room, bytes, size);
		out->bytes.count += size;
	}
}

/* Writes the NUL too. */
static inline void buffer_put_text(struct buffer *out, const char *text)
{
	buffer_put(out, text, strlen(text) + 1);
}

/* Unsigned LEB128. */
static inline void buffer_put_varint(struct buffer *out, uint64_t value)
{
	uint8_t *at = buffer_room(out, 10);

	if (!at)
		return;
	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	out->bytes.count = at - out->bytes.items;
}

static inline void buffer_free(struct buffer *out)
{
	vector_free(&out->bytes);
	out->failed = false;
}

struct cursor {
	const uint8_t *at;
	const uint8_t *end;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){.at = bytes, .end = (const uint8_t *)bytes + size};
}

static inline size_t cursor_left(const struct cursor *in)
{
	return in->end - in->at;
}

static inline void cursor_fail(struct cursor *in)
{
	in->failed = true;
	in->at = in->end;
}

/* The next `size` bytes, or NULL if there are fewer. */
static inline const uint8_t *cursor_take(struct cursor *in, uint64_t size)
{
	if (size > cursor_left(in)) {
		cursor_fail(in);
		return NULL;
	}
	in->at += size;
	return in->at - size;
}

/* 0 on failure. */
static inline uint64_t cursor_varint(struct cursor *in)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
		uint8_t byte = *in->at++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor_fail(in);
	return 0;
}

/* A varint that must be less than `limit`; 0 on failure. */
static inline uint64_t cursor_below(struct cursor *in, uint64_t limit)
{
	uint64_t value = cursor_varint(in);

	if (value < limit)
		return value;
	cursor_fail(in);
	return 0;
}

/* A NUL-terminated string inside the input; "" on failure. */
static inline const char *cursor_text(struct cursor *in)
{
	const uint8_t *text = cursor_take(in, strnlen((const char *)in->at, cursor_left(in)) + 1);

	return text ? (const char *)text : "";
}

/* Maps small negative numbers to small positive ones. */
static inline uint64_t zigzag(int64_t value)
{
	return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}

static inline int64_t unzigzag(uint64_t value)
{
	return (int64_t)((value >> 1) ^ -(value & 1));
}
