/* Runs a program's steps over a packet. The usual paths are inline, for the loop over events. */
#pragma once

#include <endian.h>

#include "import/ctf/program.h"

#define CTF_INLINE static inline __attribute__((always_inline))

/* Positions count bits from the packet's start. No byte past the end's is read. */
struct ctf_input {
	const uint8_t *packet;
	uint64_t at;
	uint64_t end;
	uint64_t *slots;
};

enum ctf_fault {
	CTF_FINE,
	CTF_OVERRUN,
	CTF_NO_OPTION,
	CTF_NONSENSE, /* For the caller: it decodes, but cannot be true. */
};

/* What a step ended with: a variable-length number, or bytes. */
struct ctf_last {
	uint64_t value; /* For bytes, their position. */
	uint64_t size;	/* Bits of a number; else bytes. */
};

/* decode.c: the rare paths. */
uint64_t ctf_read_bitwise(const uint8_t *packet, uint64_t at, const struct ctf_load *load);
void ctf_load_rare(const struct ctf_load *load, const uint8_t *packet, uint64_t at,
		   struct ctf_last last, uint64_t *slots, struct event *event);
/* These give the position after the field, which is past the end if it does not fit. */
uint64_t ctf_pass_varint(const uint8_t *packet, uint64_t at, uint64_t end, struct ctf_last *out);
uint64_t ctf_pass_wide_string(const uint8_t *packet, uint64_t at, uint64_t end, unsigned unit_bits);

CTF_INLINE uint64_t ctf_low_mask(unsigned bits)
{
	return UINT64_MAX >> (64 - bits);
}

/* The number in the top bits of the result. */
CTF_INLINE uint64_t ctf_read_high(const struct ctf_input *in, uint64_t at,
				  const struct ctf_load *load)
{
	unsigned skip = at % 8;
	uint64_t word;

	if (UNLIKELY(at + 64 > in->end || skip + load->size > 64 || load->reversed))
		return ctf_read_bitwise(in->packet, at, load);
	memcpy(&word, in->packet + at / 8, sizeof(word));
	return load->big ? be64toh(word) << skip : le64toh(word) << (64 - skip - load->size);
}

CTF_INLINE void ctf_store(const struct ctf_load *load, uint64_t high, unsigned bits,
			  uint64_t *slots, struct event *event)
{
	uint64_t value =
		load->is_signed ? (uint64_t)((int64_t)high >> (64 - bits)) : high >> (64 - bits);

	if (load->target == CTF_TO_FIELD) {
		event_set_number(event, &load->rule, value);
	} else if (load->target == CTF_TO_SLOT) {
		slots[load->index] = value;
	} else if (load->target == CTF_TO_COUNTER) {
		slots[load->index] += (value - slots[load->index]) & ctf_low_mask(bits);
	} else {
		event_set_element(event, &load->rule, load->index, value);
	}
}

CTF_INLINE void ctf_load(const struct ctf_load *load, const struct ctf_input *in, uint64_t run,
			 struct ctf_last last, struct event *event)
{
	uint64_t at = run + load->offset_bits;

	if (LIKELY(load->source == CTF_FROM_BITS))
		ctf_store(load, ctf_read_high(in, at, load), load->size, in->slots, event);
	else if (load->source == CTF_FROM_BYTES && load->target == CTF_TO_FIELD)
		event_set_text(event, &load->rule, (const char *)in->packet + at / 8, load->size);
	else
		ctf_load_rare(load, in->packet, at, last, in->slots, event);
}

CTF_INLINE uint32_t ctf_choose(const struct ctf_program *program, const struct ctf_step *step,
			       uint64_t selector)
{
	for (uint32_t i = step->other; i < step->other + step->length; i++) {
		const struct ctf_choice *choice = &program->choices.items[i];
		if (selector - choice->low <= choice->span)
			return choice->step;
	}
	return step->next;
}

CTF_INLINE uint64_t ctf_pass_string(const struct ctf_input *in, const struct ctf_step *step,
				    struct ctf_last *out)
{
	if (UNLIKELY(step->element_bits != 8))
		return ctf_pass_wide_string(in->packet, in->at, in->end, step->element_bits);
	*out = (struct ctf_last){
		.value = in->at,
		.size = strnlen((const char *)in->packet + in->at / 8, (in->end - in->at) / 8),
	};
	return in->at + (out->size + 1) * 8;
}

CTF_INLINE uint64_t ctf_pass_elements(const struct ctf_input *in, const struct ctf_step *step,
				      struct ctf_last *out)
{
	uint64_t count = in->slots[step->slot];
	uint128_t bits =
		count ? (uint128_t)(count - 1) * step->stride_bits + step->element_bits : 0;

	*out = (struct ctf_last){.value = in->at, .size = count};
	return in->at + MIN(bits, in->end + 1);
}

/* The step after a loop's head or foot. */
CTF_INLINE uint32_t ctf_loop(const struct ctf_input *in, const struct ctf_step *step)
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

/* Decodes from in->at and moves it on. The loads for the tracker write to `event`. */
CTF_INLINE enum ctf_fault ctf_run(const struct ctf_program *program, uint32_t next,
				  struct ctf_input *in, struct event *event)
{
	const struct ctf_step *steps = program->steps.items;
	const struct ctf_load *loads = program->loads.items;
	struct ctf_last last = {0};

	for (;;) {
		const struct ctf_step *step = &steps[next];
		uint64_t run = ctf_align(in->at, step->align_bits);
		in->at = run + step->bits;
		if (UNLIKELY(in->at > in->end))
			return CTF_OVERRUN;
		for (uint32_t i = step->first_load, end = step->end_load; i < end; i++)
			ctf_load(&loads[i], in, run, last, event);
		if (LIKELY(step->op == CTF_OP_END))
			return CTF_FINE;

		next = step->next;
		if (step->op == CTF_OP_SWITCH) {
			next = ctf_choose(program, step, in->slots[step->slot]);
			if (UNLIKELY(next == CTF_NO_STEP))
				return CTF_NO_OPTION;
		} else if (step->op == CTF_OP_STRING) {
			in->at = ctf_pass_string(in, step, &last);
		} else if (step->op == CTF_OP_SKIP) {
			in->at = ctf_pass_elements(in, step, &last);
		} else if (step->op == CTF_OP_VARINT) {
			struct ctf_last number;
			in->at = ctf_pass_varint(in->packet, in->at, in->end, &number);
			last = number;
		} else if (step->op != CTF_OP_NEXT) {
			next = ctf_loop(in, step);
		}
	}
}
