#include "import/ctf/shortcut.h"

#include "import/ctf/program.h"

enum { NOWHERE = sizeof(struct event) };

static bool make_peek(const struct ctf_load *load, uint32_t run_bits, struct ctf_peek *out)
{
	uint64_t at = (uint64_t)run_bits + load->offset_bits;

	if (load->source != CTF_FROM_BITS || load->is_signed || load->reversed ||
	    at % 8 + load->size > 64)
		return false;
	*out = (struct ctf_peek){
		.offset = at / 8,
		.shift = load->big ? 64 - at % 8 - load->size : at % 8,
		.mask = UINT64_MAX >> (64 - load->size),
	};
	return true;
}

/* False if the step loads anything but the id, one time and the one selector. */
static bool add_step(const struct ctf_program *program, const struct ctf_step *step,
		     struct ctf_short_header *header, struct ctf_header_form *form)
{
	if (step->align_bits > header->align_bits || step->bits > UINT16_MAX)
		return false;
	form->bits = ctf_align(form->bits, step->align_bits);
	for (uint32_t i = step->first_load; i < step->end_load; i++) {
		const struct ctf_load *load = &program->loads.items[i];
		struct ctf_peek *peek = NULL;
		if (load->index == CTF_EVENT_CLASS)
			peek = &form->id;
		else if (load->index == CTF_CLOCK && !form->clock.mask)
			peek = &form->clock;
		else if (load->index == header->selector_slot)
			peek = &header->selector;
		if (!peek || load->big != header->big || !make_peek(load, form->bits, peek))
			return false;
	}
	form->bits += step->bits;
	header->reach_bits = MAX(header->reach_bits, form->bits + CTF_SHORTCUT_SLACK_BITS);
	return true;
}

struct ctf_short_header ctf_shorten_header(const struct ctf_program *program, uint32_t first_step)
{
	static const struct ctf_short_header none = {.align_bits = 8,
						     .reach_bits = CTF_SHORTCUT_SLACK_BITS};
	const struct ctf_step *step = &program->steps.items[first_step];
	struct ctf_header_form start = {.count = 1};
	struct ctf_short_header header = {
		.align_bits = step->align_bits,
		.selector_slot = step->op == CTF_OP_SWITCH ? step->slot : CTF_EVENT_CLASS,
		.big = program->loads.items[step->first_load].big,
	};

	if (step->align_bits < 8 || !add_step(program, step, &header, &start))
		return none;
	if (step->op == CTF_OP_END) {
		header.forms[1] = start;
		return header;
	}
	if (step->op != CTF_OP_SWITCH || step->length != COUNT_OF(header.forms) ||
	    !header.selector.mask)
		return none;

	const struct ctf_choice *choices = &program->choices.items[step->other];
	for (size_t i = 0; i < COUNT_OF(header.forms); i++) {
		const struct ctf_step *rest = &program->steps.items[choices[i].step];
		struct ctf_header_form *form = &header.forms[i];
		*form = start;
		form->low = choices[i].low;
		if (rest->op == CTF_OP_END && add_step(program, rest, &header, form))
			form->count = choices[i].span + 1;
		else
			form->count = 0;
	}
	return choices[0].low + choices[0].span < choices[1].low ? header : none;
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
