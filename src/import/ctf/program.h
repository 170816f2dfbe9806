/*
 * Metadata, compiled to flat steps. A step passes over a run of fields of fixed size, loads the
 * few that are wanted, and then deals with one thing whose size varies.
 */
#pragma once

#include "base/map.h"
#include "import/ctf/metadata.h"
#include "import/ctf/shortcut.h"

enum {
	/*
	 * Slots hold the values that decoding itself needs. The first are the roles'; then each
	 * scope has some for lengths, selectors and loops.
	 */
	CTF_SCOPE_SLOTS = 64,
	CTF_SLOT_COUNT = CTF_ROLE_COUNT + CTF_SCOPE_COUNT * CTF_SCOPE_SLOTS,
	CTF_NO_SLOT = CTF_SLOT_COUNT,
};

#define CTF_NO_STEP UINT32_MAX

enum ctf_op {
	CTF_OP_END,
	CTF_OP_NEXT,
	CTF_OP_STRING, /* Of units of .element_bits. */
	CTF_OP_VARINT,
	CTF_OP_SKIP,   /* As many elements as .slot says. */
	CTF_OP_SWITCH, /* On .slot, among .length choices from .other; else to .next. */
	CTF_OP_LOOP,   /* .slot or .length times from .next; if that is none, to .other. */
	CTF_OP_REPEAT, /* Back to .other, until the loop is done. */
};

struct ctf_step {
	uint32_t align_bits;
	uint32_t bits;
	uint32_t first_load;
	uint32_t end_load;
	uint8_t op;
	uint16_t slot;
	uint16_t counter; /* A loop's slot; the one after it has where the last pass began. */
	uint32_t next;
	uint32_t other;
	uint32_t element_bits;
	uint32_t stride_bits;
	uint32_t length;
};

struct ctf_choice {
	uint64_t low;
	uint64_t span;
	uint32_t step;
};

enum ctf_source {
	CTF_FROM_BITS,
	CTF_FROM_BYTES,
	CTF_FROM_LAST_NUMBER, /* This and the next are what the step before ended with. */
	CTF_FROM_LAST_BYTES,
};

enum ctf_target {
	CTF_TO_FIELD,
	CTF_TO_SLOT,	/* For bytes, their position. */
	CTF_TO_COUNTER, /* A slot that only rises, and of which the field has the low bits. */
	CTF_TO_ELEMENT,
};

struct ctf_load {
	uint32_t offset_bits;
	uint32_t size; /* In bits or in bytes, as the source is. */
	uint8_t source;
	uint8_t target;
	bool big;
	bool is_signed;
	bool reversed;
	uint16_t index; /* Of the slot or the element. */
	struct field_rule rule;
};

struct ctf_event_program {
	struct event blank;
	uint32_t first_step; /* Of the contexts and the payload. */
	struct ctf_short_event shortcut;
	bool wanted;
	bool names_thread; /* By its context, in a trace that has no switches to do so. */
	bool aside;	   /* One of perf's side records, whose time and CPU mean nothing. */
};

struct ctf_time {
	int64_t base_ns;
	uint64_t base_cycles; /* Less than a second's. */
	uint64_t frequency;
	uint64_t most_cycles; /* The last value that is within TIME_LIMIT_NS. */
};

struct ctf_stream_program {
	uint32_t packet_context;
	uint32_t event_header;
	struct ctf_short_header short_header;
	uint16_t roles; /* Bits of those that the packet's header and context have. */
	uint32_t types; /* Bits of the types of event that it may hold. */
	/* From an id to 1 + the index in the program's events. Low ids are in both. */
	struct map events;
	VECTOR(uint32_t) low_events;
	const struct ctf_clock *clock; /* May be NULL. */
	struct ctf_time time;
};

struct ctf_program {
	const struct ctf_metadata *metadata;
	uint32_t packet_header;
	uint16_t header_roles;
	uint32_t types;
	VECTOR(struct ctf_step) steps;
	VECTOR(struct ctf_load) loads;
	VECTOR(struct ctf_choice) choices;
	VECTOR(struct ctf_event_program) events;
	VECTOR(struct ctf_stream_program) streams;
	struct map stream_ids; /* To 1 + the index. */
};

/* `out` must be zeroed, and freed even after a failure. It borrows the metadata. */
int ctf_program_compile(const struct ctf_metadata *metadata, struct ctf_program *out,
			struct error *err);
void ctf_program_free(struct ctf_program *program);

static inline bool ctf_from_perf(const struct ctf_metadata *metadata)
{
	return metadata->tracer && strcmp(metadata->tracer, "perf") == 0;
}

/* NULL if the stream has no such event. */
static inline const struct ctf_event_program *ctf_find_event(const struct ctf_program *program,
							     const struct ctf_stream_program *class,
							     uint64_t id)
{
	uint64_t number = LIKELY(id < class->low_events.count) ? class->low_events.items[id]
							       : map_get(&class->events, id);

	return number ? &program->events.items[number - 1] : NULL;
}

/* `cycles` is at most time->most_cycles. */
static inline int64_t ctf_time_ns(const struct ctf_time *time, uint64_t cycles)
{
	if (LIKELY(time->frequency == NS_PER_S))
		return time->base_ns + (int64_t)(time->base_cycles + cycles);
	return time->base_ns +
	       (int64_t)(((uint128_t)time->base_cycles + cycles) * NS_PER_S / time->frequency);
}
