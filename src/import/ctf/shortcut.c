#include "import/ctf/shortcut.h"

#include "import/ctf/program.h"

enum {
	NOWHERE = sizeof(struct event)
};

static bool make_peek(const struct ctf_load *load, uint32_t run_bits, struct ctf_peek *out)
{
	uint64_t at = (uint64_t)run_bits + load->offset_bits;

	if (out->mask || load->source != CTF_FROM_BITS || load->is_signed || load->reversed ||
	    at % 8 + load->size > 64)
		return false;
	*out = (struct ctf_peek){
		.offset = at / 8,
		.shift = load->big ? 64 - at % 8 - load->size : at % 8,
		.mask = UINT64_MAX >> (64 - load->size),
	};
	return true;
}

/* False if the step loads anything but the one id, as such or as a selector, and the one time. */
static bool add_step(const struct ctf_program *program, const struct ctf_step *step,
		     struct ctf_short_header *header, struct ctf_peek *selector)
{
	if (step->align_bits > header->align_bits || step->bits > UINT16_MAX)
		return false;
	header->bits = ctf_align(header->bits, step->align_bits);
	for (uint32_t i = step->first_load; i < step->end_load; i++) {
		const struct ctf_load *load = &program->loads.items[i];
		struct ctf_peek *peek = selector;
		if (load->index == CTF_EVENT_CLASS)
			peek = &header->id;
		else if (load->index == CTF_CLOCK)
			peek = &header->clock;
		else
			header->selector = load->index;
		if (load->big != header->big || !make_peek(load, header->bits, peek))
			return false;
	}
	header->bits += step->bits;
	return true;
}

struct ctf_short_header ctf_shorten_header(const struct ctf_program *program, uint32_t first_step)
{
	static const struct ctf_short_header none = {.align_bits = 8};
	const struct ctf_step *step = &program->steps.items[first_step];
	struct ctf_peek selector = {0};
	struct ctf_short_header header = {
		.id_count = UINT64_MAX,
		.align_bits = step->align_bits,
		.selector = CTF_EVENT_CLASS,
		.big = program->loads.items[step->first_load].big,
	};

	if (step->align_bits < 8 || !add_step(program, step, &header, &selector))
		return none;
	if (step->op == CTF_OP_SWITCH && step->length > 0 && step->slot == header.selector) {
		const struct ctf_choice *usual = &program->choices.items[step->other];
		header.id_count = usual->low == 0 ? usual->span + 1 : 0;
		step = &program->steps.items[usual->step];
		if (!add_step(program, step, &header, &selector))
			return none;
	}
	bool selects_by_id = !selector.mask || memcmp(&selector, &header.id, sizeof(selector)) == 0;
	return step->op == CTF_OP_END && selects_by_id ? header : none;
}

static bool add_move(struct ctf_move *moves, size_t count, const struct ctf_load *load)
{
	for (size_t i = 0; i < count; i++) {
		if (moves[i].to == NOWHERE) {
			moves[i] = (struct ctf_move){.from = load->offset_bits / 8,
						     .to = load->rule.offset};
			return true;
		}
	}
	return false;
}

static bool add_load(struct ctf_short_event *form, const struct ctf_load *load)
{
	enum field_form kind = load->rule.form;

	if (load->target != CTF_TO_FIELD || load->offset_bits % 8 ||
	    load->offset_bits / 8 > UINT8_MAX)
		return false;
	if (load->source == CTF_FROM_BYTES)
		return kind == FIELD_NAME && load->size >= EVENT_NAME_SIZE &&
		       add_move(form->names, COUNT_OF(form->names), load);
	/* A number's low bytes must come first, here and in the trace. */
	if (load->source != CTF_FROM_BITS || load->big || load->reversed ||
	    BYTE_ORDER != LITTLE_ENDIAN)
		return false;
	if (kind == FIELD_INT64)
		return load->size == 64 && add_move(form->longs, COUNT_OF(form->longs), load);
	if (kind == FIELD_INT32)
		return load->size >= 32 && add_move(form->ints, COUNT_OF(form->ints), load);
	return (kind == FIELD_INT16 || kind == FIELD_RWBS) && load->size >= 16 &&
	       add_move(form->shorts, COUNT_OF(form->shorts), load);
}

struct ctf_short_event ctf_shorten_event(const struct ctf_program *program, uint32_t first_step)
{
	const struct ctf_step *step = &program->steps.items[first_step];
	const struct ctf_move unused = {.to = NOWHERE};
	struct ctf_short_event form = {
		.align_bits = step->align_bits,
		.bits = step->bits,
		.names = {unused, unused},
		.longs = {unused},
		.ints = {unused, unused, unused, unused},
		.shorts = {unused},
	};
	bool fits = step->op == CTF_OP_END &&
		    (step->align_bits >= 8 || step->first_load == step->end_load);

	for (uint32_t i = step->first_load; fits && i < step->end_load; i++)
		fits = add_load(&form, &program->loads.items[i]);
	return fits ? form : (struct ctf_short_event){0};
}
