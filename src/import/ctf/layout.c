#include "import/ctf/layout.h"

enum {
	MAX_WORK = 1 << 26,
	PART_WORK = 32,
};

static int lay_out(struct ctf_layout *layout, struct ctf_field field);

int ctf_layout_charge(struct ctf_layout *layout, size_t work)
{
	layout->work += work;
	if (layout->work > MAX_WORK)
		return error_set(layout->err, -EFBIG,
				 "the trace's classes expand to more than the limit of %d parts",
				 MAX_WORK / PART_WORK);
	return 0;
}

static int count_part(struct ctf_layout *layout)
{
	if (++layout->parts > CTF_MAX_PARTS)
		return error_set(layout->err, -EFBIG,
				 "it expands to more than the limit of %d parts", CTF_MAX_PARTS);
	return ctf_layout_charge(layout, PART_WORK);
}

int ctf_layout_slots(struct ctf_layout *layout, enum ctf_scope scope, unsigned count, uint16_t *out)
{
	*out = CTF_ROLE_COUNT + scope * CTF_SCOPE_SLOTS + layout->slots_used[scope];
	layout->slots_used[scope] += count;
	if (layout->slots_used[scope] > CTF_SCOPE_SLOTS)
		return error_set(layout->err, -EFBIG,
				 "it has more lengths and selectors than the limit of %d",
				 CTF_SCOPE_SLOTS);
	return 0;
}

static uint32_t last_step(const struct ctf_layout *layout)
{
	return layout->program->steps.count - 1;
}

static struct ctf_step *step_at(const struct ctf_layout *layout, uint32_t index)
{
	return &layout->program->steps.items[index];
}

static int add_step(struct ctf_layout *layout)
{
	TRY(count_part(layout));
	if (vector_push(&layout->program->steps, (struct ctf_step){.align_bits = 1}) < 0)
		return error_memory(layout->err);
	return 0;
}

/* Gives the last step its operation, and opens the next. */
static int end_step(struct ctf_layout *layout, struct ctf_step ending)
{
	struct ctf_step *step = step_at(layout, last_step(layout));

	ending.align_bits = step->align_bits;
	ending.bits = step->bits;
	ending.next = last_step(layout) + 1;
	*step = ending;
	return add_step(layout);
}

/* Offsets within a run are known only for alignments up to that of its start. */
static int place(struct ctf_layout *layout, struct ctf_field *field, uint64_t bits)
{
	uint32_t align_bits = field->class->align_bits;
	struct ctf_step *step = step_at(layout, last_step(layout));

	if (step->bits > 0 &&
	    (align_bits > step->align_bits || step->bits + bits > CTF_MAX_FIELD_BITS)) {
		TRY(end_step(layout, (struct ctf_step){.op = CTF_OP_NEXT}));
		step = step_at(layout, last_step(layout));
	}
	step->align_bits = MAX(step->align_bits, align_bits);
	field->step = last_step(layout);
	field->offset_bits = ctf_align(step->bits, align_bits);
	step->bits = field->offset_bits + bits;
	return 0;
}

/* A field whose size varies leaves its value to the step after it. */
static int end_with(struct ctf_layout *layout, uint32_t index, struct ctf_step ending)
{
	TRY(end_step(layout, ending));
	layout->fields.items[index].step = last_step(layout);
	return 0;
}

static int lay_out_child(struct ctf_layout *layout, uint32_t parent, const char *name,
			 const struct ctf_class *class)
{
	struct ctf_field *holder = &layout->fields.items[parent];
	struct ctf_field child = {
		.name = name,
		.class = class,
		.parent = parent,
		.previous = holder->last_child,
		.scope = holder->scope,
	};

	holder->last_child = layout->fields.count;
	return lay_out(layout, child);
}

static int lay_out_array(struct ctf_layout *layout, uint32_t index)
{
	const struct ctf_class *array = layout->fields.items[index].class;
	const struct ctf_class *element = array->element;
	struct ctf_step head = {.slot = CTF_NO_SLOT, .length = MIN(array->length, UINT32_MAX)};
	const struct ctf_class *length;

	if (array->bits != CTF_VARIES)
		return 0;
	if (array->location)
		TRY(ctf_locate(layout, index, &head.slot, &length));
	if (element->bits != CTF_VARIES) {
		head.op = CTF_OP_SKIP;
		head.element_bits = element->bits;
		head.stride_bits = ctf_align(element->bits, element->align_bits);
		return end_with(layout, index, head);
	}

	uint32_t loop = last_step(layout);
	head.op = CTF_OP_LOOP;
	TRY(ctf_layout_slots(layout, layout->fields.items[index].scope, 2, &head.counter));
	TRY(end_step(layout, head));
	TRY(lay_out_child(layout, index, "", element));
	TRY(end_step(layout, (struct ctf_step){.op = CTF_OP_REPEAT,
					       .counter = head.counter,
					       .other = loop + 1}));
	step_at(layout, loop)->other = last_step(layout);
	return 0;
}

/* Until the option is laid out, its choices hold its number in place of its step. */
static int add_choices(struct ctf_layout *layout, const struct ctf_member *option, uint32_t number,
		       const struct ctf_class *selector)
{
	bool by_label = option->ranges.count == 0;
	struct ctf_ranges ranges = by_label ? selector->labels : option->ranges;

	TRY(ctf_layout_charge(layout, ranges.count));
	for (size_t i = 0; i < ranges.count; i++) {
		const struct ctf_range *range = &ranges.items[i];
		if (range->low > range->high ||
		    (by_label && strcmp(range->label, option->name) != 0))
			continue;
		struct ctf_choice choice = {
			.low = range->low,
			.span = MIN(range->high - range->low, UINT64_MAX),
			.step = number,
		};
		TRY(count_part(layout));
		if (vector_push(&layout->program->choices, choice) < 0)
			return error_memory(layout->err);
	}
	return 0;
}

static int lay_out_variant(struct ctf_layout *layout, uint32_t index)
{
	const struct ctf_class *variant = layout->fields.items[index].class;
	struct ctf_program *program = layout->program;
	struct ctf_step head = {.op = CTF_OP_SWITCH, .other = program->choices.count};
	const struct ctf_class *selector;

	TRY(ctf_locate(layout, index, &head.slot, &selector));
	for (size_t i = 0; i < variant->member_count; i++)
		TRY(add_choices(layout, &variant->members[i], i, selector));
	head.length = program->choices.count - head.other;

	uint32_t fork = last_step(layout);
	TRY(end_step(layout, head));
	/* The options' last steps are chained through .other until the step that joins them is
	 * known. */
	uint32_t endings = CTF_NO_STEP;
	for (size_t i = 0, choice = head.other; i < variant->member_count; i++) {
		while (choice < head.other + head.length &&
		       program->choices.items[choice].step == i)
			program->choices.items[choice++].step = last_step(layout);
		TRY(lay_out_child(layout, index, variant->members[i].name,
				  variant->members[i].class));
		TRY(end_step(layout, (struct ctf_step){.op = CTF_OP_NEXT, .other = endings}));
		endings = last_step(layout) - 1;
	}
	for (; endings != CTF_NO_STEP; endings = step_at(layout, endings)->other)
		step_at(layout, endings)->next = last_step(layout);
	step_at(layout, fork)->next =
		variant->kind == CTF_OPTIONAL ? last_step(layout) : CTF_NO_STEP;
	return 0;
}

static int lay_out_content(struct ctf_layout *layout, uint32_t index)
{
	const struct ctf_class *class = layout->fields.items[index].class;

	switch (class->kind) {
	case CTF_VARINT:
		return end_with(layout, index, (struct ctf_step){.op = CTF_OP_VARINT});
	case CTF_STRING:
		return end_with(
			layout, index,
			(struct ctf_step){.op = CTF_OP_STRING, .element_bits = class->length * 8});
	case CTF_ARRAY:
		return lay_out_array(layout, index);
	case CTF_STRUCT:
		for (size_t i = 0; i < class->member_count; i++)
			TRY(lay_out_child(layout, index, class->members[i].name,
					  class->members[i].class));
		return 0;
	case CTF_VARIANT:
	case CTF_OPTIONAL:
		return lay_out_variant(layout, index);
	default:
		return 0;
	}
}

static int lay_out(struct ctf_layout *layout, struct ctf_field field)
{
	const struct ctf_class *class = field.class;
	uint32_t index = layout->fields.count;

	field.slot = CTF_NO_SLOT;
	field.open = true;
	TRY(count_part(layout));
	TRY(place(layout, &field,
		  class->kind == CTF_STRUCT || class->bits == CTF_VARIES ? 0 : class->bits));
	if (vector_push(&layout->fields, field) < 0)
		return error_memory(layout->err);
	TRY(lay_out_content(layout, index));
	layout->fields.items[index].open = false;
	return 0;
}

int ctf_layout_begin(struct ctf_layout *layout, uint32_t *first_step)
{
	*first_step = layout->program->steps.count;
	layout->parts = 0;
	return vector_extend(&layout->fields, 1) < 0 ? error_memory(layout->err) : add_step(layout);
}

int ctf_layout_scope(struct ctf_layout *layout, enum ctf_scope scope, const struct ctf_class *class)
{
	layout->first_field[scope] = layout->fields.count;
	layout->roots[scope] = class ? layout->fields.count : 0;
	layout->slots_used[scope] = 0;
	return class ? lay_out(layout,
			       (struct ctf_field){.name = "", .class = class, .scope = scope})
		     : 0;
}

void ctf_layout_forget(struct ctf_layout *layout, enum ctf_scope scope)
{
	layout->fields.count = layout->first_field[scope];
	for (int later = scope; later < CTF_SCOPE_COUNT; later++)
		layout->roots[later] = 0;
}

int ctf_layout_load(struct ctf_layout *layout, const struct ctf_field *field, struct ctf_load load)
{
	const struct ctf_class *class = field->class;

	if (class->bits == CTF_VARIES)
		load.source = ctf_is_number(class) ? CTF_FROM_LAST_NUMBER : CTF_FROM_LAST_BYTES;
	else
		load.source = ctf_is_number(class) ? CTF_FROM_BITS : CTF_FROM_BYTES;
	load.offset_bits = field->offset_bits;
	load.size = load.source == CTF_FROM_BYTES ? class->bits / 8 : class->bits;
	load.big = (class->order ?: layout->program->metadata->order) == CTF_BIG;
	load.is_signed = class->is_signed;
	load.reversed = class->reversed;

	struct ctf_placed_load placed = {
		.step = field->step, .order = layout->loads.count, .load = load};
	TRY(ctf_layout_charge(layout, PART_WORK));
	return vector_push(&layout->loads, placed) < 0 ? error_memory(layout->err) : 0;
}

static int by_step(const void *left, const void *right)
{
	const struct ctf_placed_load *a = left;
	const struct ctf_placed_load *b = right;

	return COMPARE(a->step, b->step) ?: COMPARE(a->order, b->order);
}

static bool only_ends(const struct ctf_step *step)
{
	return step->op == CTF_OP_END && step->bits == 0 && step->align_bits == 1 &&
	       step->first_load == step->end_load;
}

int ctf_layout_finish(struct ctf_layout *layout)
{
	struct ctf_program *program = layout->program;

	vector_sort(&layout->loads, by_step);
	if (vector_extend(&program->loads, layout->loads.count + 1) < 0)
		return error_memory(layout->err);
	for (size_t i = 0; i < layout->loads.count; i++) {
		struct ctf_step *step = step_at(layout, layout->loads.items[i].step);
		if (step->end_load == 0)
			step->first_load = i;
		step->end_load = i + 1;
		program->loads.items[i] = layout->loads.items[i].load;
	}
	for (size_t i = program->steps.count; i-- > 0;) {
		struct ctf_step *step = step_at(layout, i);
		if (step->op == CTF_OP_NEXT && only_ends(step_at(layout, step->next)))
			step->op = CTF_OP_END;
	}
	return 0;
}

void ctf_layout_free(struct ctf_layout *layout)
{
	vector_free(&layout->fields);
	vector_free(&layout->loads);
}
