#include "import/ctf/decode.h"

/* What a step ended with: a variable-length number, or bytes. */
struct last {
	uint64_t value; /* For bytes, their position. */
	uint64_t size;	/* Bits of a number; else bytes. */
};

static uint64_t read_bitwise(const uint8_t *packet, uint64_t at, const struct ctf_load *load)
{
	bool highest_first = load->big != load->reversed;
	uint64_t high = 0;

	for (unsigned i = 0; i < load->size; i++, at++) {
		uint64_t bit = packet[at / 8] >> (load->big ? 7 - at % 8 : at % 8) & 1;
		high |= bit << (highest_first ? 63 - i : 64 - load->size + i);
	}
	return high;
}

/*
 * Each pass_ function gives the position after its field, which is past the end if that does not
 * fit. This one reads LEB128. Bits past the 64th are dropped.
 */
static uint64_t pass_varint(const uint8_t *packet, uint64_t at, uint64_t end, struct last *out)
{
	*out = (struct last){.size = 7};
	for (uint64_t shift = 0; at + 8 <= end; at += 8, shift += 7) {
		uint8_t byte = packet[at / 8];
		if (shift < 64)
			out->value |= (uint64_t)(byte & 0x7f) << shift;
		out->size = MIN(shift + 7, 64);
		if (byte < 0x80)
			break;
	}
	return at + 8;
}

static uint64_t pass_wide_string(const uint8_t *packet, uint64_t at, uint64_t end,
				 unsigned unit_bits)
{
	static const uint8_t zeros[4];

	while (at + unit_bits <= end && memcmp(packet + at / 8, zeros, unit_bits / 8) != 0)
		at += unit_bits;
	return at + unit_bits;
}

/* The number in the top bits of the result. */
static inline uint64_t read_high(const struct ctf_input *in, uint64_t at,
				 const struct ctf_load *load)
{
	unsigned skip = at % 8;
	uint64_t word;

	if (UNLIKELY(at + 64 > in->end || skip + load->size > 64 || load->reversed))
		return read_bitwise(in->packet, at, load);
	memcpy(&word, in->packet + at / 8, sizeof(word));
	return load->big ? be64toh(word) << skip : le64toh(word) << (64 - skip - load->size);
}

static inline void store(const struct ctf_load *load, uint64_t high, unsigned bits, uint64_t *slots,
			 struct event *event)
{
	unsigned spare = (64 - bits) % 64;
	uint64_t value = load->is_signed ? (uint64_t)((int64_t)high >> spare) : high >> spare;

	if (load->target == CTF_TO_FIELD) {
		event_set_number(event, &load->rule, value);
	} else if (load->target == CTF_TO_SLOT) {
		slots[load->index] = value;
	} else if (load->target == CTF_TO_COUNTER) {
		ctf_raise(&slots[load->index], value, UINT64_MAX >> spare);
	} else {
		event_set_element(event, &load->rule, load->index, value);
	}
}

static inline void load_one(const struct ctf_load *load, const struct ctf_input *in, uint64_t run,
			    struct last last, struct event *event)
{
	uint64_t at = run + load->offset_bits;

	if (LIKELY(load->source == CTF_FROM_BITS))
		store(load, read_high(in, at, load), load->size, in->slots, event);
	else if (load->source == CTF_FROM_LAST_BYTES)
		event_set_text(event, &load->rule, (const char *)in->packet + last.value / 8,
			       last.size);
	else if (load->source == CTF_FROM_LAST_NUMBER)
		store(load, last.value << (64 - last.size) % 64, last.size, in->slots, event);
	else if (load->target == CTF_TO_FIELD)
		event_set_text(event, &load->rule, (const char *)in->packet + at / 8, load->size);
	else
		in->slots[load->index] = at;
}

static inline uint32_t choose(const struct ctf_program *program, const struct ctf_step *step,
			      uint64_t selector)
{
	for (uint32_t i = step->other; i < step->other + step->length; i++) {
		const struct ctf_choice *choice = &program->choices.items[i];
		if (selector - choice->low <= choice->span)
			return choice->step;
	}
	return step->next;
}

static inline uint64_t pass_string(const struct ctf_input *in, const struct ctf_step *step,
				   struct last *out)
{
	if (UNLIKELY(step->element_bits != 8))
		return pass_wide_string(in->packet, in->at, in->end, step->element_bits);
	*out = (struct last){
		.value = in->at,
		.size = strnlen((const char *)in->packet + in->at / 8, (in->end - in->at) / 8),
	};
	return in->at + (out->size + 1) * 8;
}

static inline uint64_t pass_elements(const struct ctf_input *in, const struct ctf_step *step,
				     struct last *out)
{
	uint64_t count = in->slots[step->slot];
	uint128_t bits =
		count ? (uint128_t)(count - 1) * step->stride_bits + step->element_bits : 0;

	*out = (struct last){.value = in->at, .size = count};
	return in->at + MIN(bits, in->end + 1);
}

/* The step after a loop's head or foot. */
static inline uint32_t loop(const struct ctf_input *in, const struct ctf_step *step)
{
	uint64_t *left = &in->slots[step->counter];
	uint64_t *began = left + 1;

	if (step->op == CTF_OP_LOOP) {
		*left = step->slot == CTF_NO_SLOT ? step->length : in->slots[step->slot];
		*began = in->at;
		return *left ? step->next : step->other;
	}
	/* A pass that read nothing would read nothing for ever. */
	if (--*left == 0 || *began == in->at)
		return step->next;
	*began = in->at;
	return step->other;
}

enum ctf_fault ctf_run(const struct ctf_program *program, uint32_t first_step, struct ctf_input *in,
		       struct event *event)
{
	const struct ctf_step *steps = program->steps.items;
	const struct ctf_load *loads = program->loads.items;
	struct last last = {.size = 1};

	for (uint32_t next = first_step;;) {
		const struct ctf_step *step = &steps[next];
		uint64_t run = ctf_align(in->at, step->align_bits);
		in->at = run + step->bits;
		if (UNLIKELY(in->at > in->end))
			return CTF_OVERRUN;
		for (uint32_t i = step->first_load, end = step->end_load; i < end; i++)
			load_one(&loads[i], in, run, last, event);
		if (LIKELY(step->op == CTF_OP_END))
			return CTF_FINE;

		next = step->next;
		if (step->op == CTF_OP_SWITCH) {
			next = choose(program, step, in->slots[step->slot]);
			if (UNLIKELY(next == CTF_NO_STEP))
				return CTF_NO_OPTION;
		} else if (step->op == CTF_OP_STRING) {
			in->at = pass_string(in, step, &last);
		} else if (step->op == CTF_OP_SKIP) {
			in->at = pass_elements(in, step, &last);
		} else if (step->op == CTF_OP_VARINT) {
			in->at = pass_varint(in->packet, in->at, in->end, &last);
		} else if (step->op != CTF_OP_NEXT) {
			next = loop(in, step);
		}
	}
}
