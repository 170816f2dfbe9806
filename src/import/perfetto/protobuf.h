/* The wire format of protocol buffers. */
#pragma once

#include "import/binary.h"

enum proto_wire {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

struct proto_field {
	uint64_t number;
	enum proto_wire wire;
	uint64_t value;	     /* 0 unless it is a varint. */
	struct cursor bytes; /* Empty if it is. */
};

/* Takes a message's next field. False at its end, and at damage, where `in` fails. */
static inline bool proto_next(struct cursor *in, struct proto_field *field)
{
	if (in->at == in->end)
		return false;
	uint64_t key = cursor_varint(in), size = 0;

	field->number = key >> 3;
	field->wire = key & 7;
	field->value = 0;
	if (field->wire == WIRE_VARINT)
		field->value = cursor_varint(in);
	else if (field->wire == WIRE_BYTES)
		size = cursor_varint(in);
	else
		size = field->wire == WIRE_FIXED64   ? 8
		       : field->wire == WIRE_FIXED32 ? 4
						     : UINT64_MAX;
	if (UNLIKELY(field->number == 0))
		cursor_fail(in);

	const uint8_t *start = in->at;
	cursor_take(in, size);
	field->bytes = (struct cursor){.at = start, .end = in->at};
	return !in->failed;
}

/* The first field with this number; all is 0 and empty if there is none. */
static inline struct proto_field proto_find(struct cursor in, uint64_t number)
{
	for (struct proto_field field; proto_next(&in, &field);)
		if (field.number == number)
			return field;
	return (struct proto_field){.bytes = cursor_over(in.end, 0)};
}
