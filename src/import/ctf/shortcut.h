/*
 * Which event comes next is as good as random, so steps cost a wrong guess or two per event. The
 * usual header, and events of fixed size, are therefore also described in ways that need no branch.
 * Both give just what their steps would.
 */
#pragma once

#include <endian.h>

#include "track/tracepoints.h"

struct ctf_program;

enum {
	/* A shortcut may read this far past what it decodes. */
	CTF_SHORTCUT_SLACK_BITS = 128,
};

/* An unsigned integer within the eight bytes from an offset. */
struct ctf_peek {
	uint32_t offset;
	uint32_t shift;
	uint64_t mask;
};

/* The header for `count` values of the selector, from `low`. */
struct ctf_header_form {
	uint64_t low;
	uint64_t count;
	uint32_t bits;
	struct ctf_peek id;
	struct ctf_peek clock;
};

/* LTTng's headers are compact or extended. One that has no variant is of the second form. */
struct ctf_short_header {
	uint32_t align_bits;
	uint32_t reach_bits;
	uint16_t selector_slot;
	bool big;
	struct ctf_peek selector;
	struct ctf_header_form forms[2];
};

/* A move that is not needed goes to the event after the one that is being made. */
struct ctf_move {
	uint8_t from;
	uint8_t to;
};

struct ctf_short_event {
	uint32_t align_bits; /* 0 if there is no shortcut. */
	uint32_t bits;
	struct ctf_move names[2];
	struct ctf_move longs[1];
	struct ctf_move ints[4];
	struct ctf_move shorts[1];
};

struct ctf_short_header ctf_shorten_header(const struct ctf_program *program, uint32_t first_step);
struct ctf_short_event ctf_shorten_event(const struct ctf_program *program, uint32_t first_step);

static inline uint64_t ctf_peek(const uint8_t *header, const struct ctf_peek *field, bool big)
{
	uint64_t word;

	memcpy(&word, header + field->offset, sizeof(word));
	return (big ? be64toh(word) : le64toh(word)) >> field->shift & field->mask;
}

static inline void ctf_move_all(const struct ctf_move *moves, size_t count, size_t size,
				const uint8_t *record, struct event events[2])
{
	for (size_t i = 0; i < count; i++)
		memcpy((char *)events + moves[i].to, record + moves[i].from, size);
}

/* Fills in the first event, and spoils the second. */
static inline void ctf_move_fields(const struct ctf_short_event *form, const uint8_t *record,
				   struct event events[2])
{
	ctf_move_all(form->names, COUNT_OF(form->names), EVENT_NAME_SIZE, record, events);
	ctf_move_all(form->longs, COUNT_OF(form->longs), sizeof(int64_t), record, events);
	ctf_move_all(form->ints, COUNT_OF(form->ints), sizeof(int32_t), record, events);
	ctf_move_all(form->shorts, COUNT_OF(form->shorts), sizeof(int16_t), record, events);
}
