/* Decides which fields are read: those that have a role, and those that the tracker wants. */
#include "import/ctf/program.h"

#include <inttypes.h>

#include "import/ctf/layout.h"

enum { LOW_IDS = 1 << 13 };

struct compiler {
	struct ctf_layout layout;
	struct ctf_program *program;
	const struct ctf_metadata *metadata;
	struct error *err;
	/* Of the fields that were given roles since these were cleared. */
	uint16_t roles;
	const char *clock;
	bool has_switches;
};

static const struct {
	const char *name;
	enum ctf_scope scope;
	enum ctf_role role;
} role_names[] = {
	{"magic", CTF_PACKET_HEADER, CTF_MAGIC},
	{"uuid", CTF_PACKET_HEADER, CTF_UUID},
	{"stream_id", CTF_PACKET_HEADER, CTF_STREAM_CLASS},
	{"stream_instance_id", CTF_PACKET_HEADER, CTF_STREAM_ID},
	{"packet_size", CTF_PACKET_CONTEXT, CTF_TOTAL_BITS},
	{"content_size", CTF_PACKET_CONTEXT, CTF_CONTENT_BITS},
	{"timestamp_begin", CTF_PACKET_CONTEXT, CTF_CLOCK},
	{"timestamp_end", CTF_PACKET_CONTEXT, CTF_END_CLOCK},
	{"events_discarded", CTF_PACKET_CONTEXT, CTF_DISCARDED},
	{"packet_seq_num", CTF_PACKET_CONTEXT, CTF_SEQUENCE},
	{"stream_packet_count", CTF_PACKET_CONTEXT, CTF_SEQUENCE},
	{"id", CTF_EVENT_HEADER, CTF_EVENT_CLASS},
	{"timestamp", CTF_EVENT_HEADER, CTF_CLOCK},
	/* CTF 2 has no roles for the rest either. */
	{"cpu_id", CTF_PACKET_CONTEXT, CTF_CPU},
	{"cpu_id", CTF_COMMON_CONTEXT, CTF_CPU},
	{"procname", CTF_COMMON_CONTEXT, CTF_THREAD_NAME},
	{"perf_cpu", CTF_PAYLOAD, CTF_CPU},
};

static bool is_bytes(const struct ctf_class *class)
{
	if (class->kind == CTF_STRING)
		return class->length == 1;
	return class->kind == CTF_ARRAY && class->element->kind == CTF_INTEGER &&
	       class->element->bits == 8 && class->element->align_bits <= 8;
}

static bool holds_bytes(const struct ctf_class *class, size_t least)
{
	return is_bytes(class) && class->bits != CTF_VARIES && class->length >= least;
}

static bool has_role(const struct compiler *compiler, const struct ctf_field *field, size_t row)
{
	enum ctf_role role = role_names[row].role;
	const struct ctf_class *class = field->class;

	if (role_names[row].scope != field->scope)
		return false;
	if (role == CTF_THREAD_NAME)
		return !compiler->has_switches &&
		       field->parent == compiler->layout.roots[field->scope] &&
		       strcmp(field->name, role_names[row].name) == 0 &&
		       holds_bytes(class, EVENT_NAME_SIZE);
	if (role == CTF_UUID ? !holds_bytes(class, CTF_UUID_SIZE) : !ctf_is_number(class))
		return false;
	/* The low bits of a packet's end would not tell how often they wrapped within it. */
	if (role == CTF_END_CLOCK && class->bits < 64)
		return false;
	if (!compiler->metadata->roles_by_name && role != CTF_CPU)
		return class->roles & 1 << role;
	if (role == CTF_CLOCK && field->scope == CTF_EVENT_HEADER && class->clock)
		return true;
	return strcmp(field->name, role_names[row].name) == 0;
}

static int load_roles(struct compiler *compiler, const struct ctf_field *field)
{
	for (size_t row = 0; row < COUNT_OF(role_names); row++) {
		if (!has_role(compiler, field, row))
			continue;
		enum ctf_role role = role_names[row].role;
		bool rises = role == CTF_CLOCK || role == CTF_DISCARDED || role == CTF_SEQUENCE;
		struct ctf_load load = {.target = rises ? CTF_TO_COUNTER : CTF_TO_SLOT,
					.index = role};
		TRY(ctf_layout_load(&compiler->layout, field, load));
		compiler->roles |= 1 << role;
		if (role == CTF_CLOCK && field->class->clock)
			compiler->clock = field->class->clock;
	}
	return 0;
}

static int load_elements(struct compiler *compiler, struct ctf_field array, struct ctf_load load)
{
	struct ctf_field element = array;

	element.class = array.class->element;
	load.target = CTF_TO_ELEMENT;
	for (; load.index < MIN(load.rule.length, array.class->length); load.index++) {
		TRY(ctf_layout_load(&compiler->layout, &element, load));
		element.offset_bits += ctf_align(element.class->bits, element.class->align_bits);
	}
	return 0;
}

static int load_field(struct compiler *compiler, struct ctf_field field,
		      const struct field_rule *rule)
{
	const struct ctf_class *class = field.class;
	struct ctf_load load = {.target = CTF_TO_FIELD, .rule = *rule};
	struct ctf_class word;

	if (rule->form == FIELD_ARRAY) {
		bool fits = class->kind == CTF_ARRAY && class->bits != CTF_VARIES &&
			    class->element->kind == CTF_INTEGER;
		return fits ? load_elements(compiler, field, load) : 0;
	}
	/* LTTng describes some words of flags as structures of bit fields. */
	if (class->kind == CTF_STRUCT && (class->bits == 32 || class->bits == 64) &&
	    class->members[0].class->kind == CTF_INTEGER &&
	    compiler->layout.fields.items[field.last_child].step == field.step) {
		word = *class->members[0].class;
		word.bits = class->bits;
		field.class = &word;
	}
	if (!ctf_is_number(field.class) && !is_bytes(field.class))
		return 0;
	return ctf_layout_load(&compiler->layout, &field, load);
}

/* `tracepoint` is NULL except for an event that the tracker wants. */
static int compile_scope(struct compiler *compiler, enum ctf_scope scope,
			 const struct ctf_class *class, const struct tracepoint *tracepoint)
{
	struct ctf_layout *layout = &compiler->layout;

	TRY(ctf_layout_scope(layout, scope, class));
	for (size_t i = layout->first_field[scope]; i < layout->fields.count; i++) {
		const struct ctf_field *field = &layout->fields.items[i];
		TRY(load_roles(compiler, field));
		if (!tracepoint || field->parent != layout->roots[scope])
			continue;
		const struct field_rule *rule = scope == CTF_PAYLOAD
							? tracepoint_field(tracepoint, field->name)
							: tracepoint_context_field(field->name);
		if (rule)
			TRY(load_field(compiler, *field, rule));
	}
	return 0;
}

static int compile_header(struct compiler *compiler, enum ctf_scope scope,
			  const struct ctf_class *class, uint32_t *first_step)
{
	TRY(ctf_layout_begin(&compiler->layout, first_step));
	return compile_scope(compiler, scope, class, NULL);
}

/* The common context is laid out anew for each class, so that it and the payload share runs. */
static int compile_event(struct compiler *compiler, const struct ctf_stream_class *stream,
			 const struct ctf_event_class *class, struct ctf_stream_program *out)
{
	struct ctf_program *program = compiler->program;
	struct ctf_event_program event = {0};
	struct tracepoint found;

	if (map_get(&out->events, class->id))
		return error_set(compiler->err, -EINVAL, "another event has its id");
	event.wanted = tracepoint_find(class->name, &found);
	event.aside = ctf_from_perf(compiler->metadata) &&
		      strncmp(class->name, "perf_", strlen("perf_")) == 0;
	if (event.wanted) {
		event.blank = found.blank;
		out->types |= 1 << found.blank.type;
	}

	const struct tracepoint *tracepoint = event.wanted ? &found : NULL;
	compiler->roles = 0;
	TRY(ctf_layout_begin(&compiler->layout, &event.first_step));
	TRY(compile_scope(compiler, CTF_COMMON_CONTEXT, stream->common_context, tracepoint));
	TRY(compile_scope(compiler, CTF_EVENT_CONTEXT, class->context, tracepoint));
	TRY(compile_scope(compiler, CTF_PAYLOAD, class->payload, tracepoint));
	ctf_layout_forget(&compiler->layout, CTF_COMMON_CONTEXT);
	event.names_thread = event.wanted && compiler->roles & 1 << CTF_THREAD_NAME;
	if (vector_push(&program->events, event) < 0 ||
	    map_put(&out->events, class->id, program->events.count) < 0)
		return error_memory(compiler->err);
	if (class->id < LOW_IDS) {
		TRY(ctf_layout_charge(
			&compiler->layout,
			4 * (MAX(class->id, out->low_events.count) - out->low_events.count)));
		if (vector_extend(&out->low_events, class->id + 1) < 0)
			return error_memory(compiler->err);
		out->low_events.items[class->id] = program->events.count;
	}
	return 0;
}

static int set_time(const struct ctf_clock *clock, struct ctf_time *out, struct error *err)
{
	int128_t frequency = clock->frequency;

	if (frequency == 0)
		return error_set(err, -EINVAL, "its clock has no frequency");
	int128_t base_cycles = (clock->offset_cycles % frequency + frequency) % frequency;
	int128_t base_s = clock->offset_s + (clock->offset_cycles - base_cycles) / frequency;
	int128_t limit_s = TIME_LIMIT_NS / NS_PER_S - 1;
	if (base_s < -limit_s || base_s >= limit_s)
		return error_set(err, -ERANGE, "its clock's offset is more than 146 years");
	*out = (struct ctf_time){
		.base_ns = base_s * NS_PER_S,
		.base_cycles = base_cycles,
		.frequency = frequency,
		.most_cycles = MIN((limit_s - base_s) * frequency, UINT64_MAX),
	};
	return 0;
}

/* Timestamps that name no clock are of the only one, or else count nanoseconds. */
static int choose_clock(struct compiler *compiler, const char *name, struct ctf_stream_program *out)
{
	static const struct ctf_clock plain = {.frequency = NS_PER_S};
	const struct ctf_metadata *metadata = compiler->metadata;

	TRY(ctf_layout_charge(&compiler->layout, metadata->clocks.count));
	VECTOR_EACH(clock, &metadata->clocks)
		if (name ? strcmp(clock->name, name) == 0 : metadata->clocks.count == 1)
			out->clock = clock;
	if (name && !out->clock)
		return error_set(compiler->err, -EINVAL, "no clock is named \"%s\"", name);
	return set_time(out->clock ?: &plain, &out->time, compiler->err);
}

static int compile_stream(struct compiler *compiler, const struct ctf_stream_class *class,
			  struct ctf_stream_program *out)
{
	const struct ctf_metadata *metadata = compiler->metadata;

	compiler->roles = compiler->program->header_roles;
	compiler->clock = class->clock;
	TRY(compile_header(compiler, CTF_PACKET_CONTEXT, class->packet_context,
			   &out->packet_context));
	out->roles = compiler->roles;
	TRY(compile_header(compiler, CTF_EVENT_HEADER, class->event_header, &out->event_header));
	TRY(choose_clock(compiler, compiler->clock, out));

	TRY(ctf_layout_charge(&compiler->layout, metadata->events.count));
	VECTOR_EACH(event, &metadata->events) {
		if (event->stream_id != class->id)
			continue;
		int rc = compile_event(compiler, class, event, out);
		if (rc < 0)
			return error_wrap(compiler->err, rc, "event %s", event->name);
	}
	ctf_layout_forget(&compiler->layout, CTF_PACKET_CONTEXT);
	return 0;
}

static int compile_trace(struct compiler *compiler)
{
	const struct ctf_metadata *metadata = compiler->metadata;
	struct ctf_program *program = compiler->program;
	struct error *err = compiler->err;

	int rc = compile_header(compiler, CTF_PACKET_HEADER, metadata->packet_header,
				&program->packet_header);
	if (rc < 0)
		return error_wrap(err, rc, "the packet header");
	program->header_roles = compiler->roles;
	if (vector_extend(&program->streams, metadata->streams.count) < 0)
		return error_memory(err);
	for (size_t i = 0; i < metadata->streams.count; i++) {
		const struct ctf_stream_class *class = &metadata->streams.items[i];
		if (map_get(&program->stream_ids, class->id))
			return error_set(err, -EINVAL, "two streams have the id %" PRIu64,
					 class->id);
		if (map_put(&program->stream_ids, class->id, i + 1) < 0)
			return error_memory(err);
		rc = compile_stream(compiler, class, &program->streams.items[i]);
		if (rc < 0)
			return error_wrap(err, rc, "stream %" PRIu64, class->id);
		program->types |= program->streams.items[i].types;
	}
	TRY(ctf_layout_finish(&compiler->layout));

	VECTOR_EACH(stream, &program->streams)
		stream->short_header = ctf_shorten_header(program, stream->event_header);
	VECTOR_EACH(event, &program->events)
		event->shortcut = ctf_shorten_event(program, event->first_step);
	return 0;
}

int ctf_program_compile(const struct ctf_metadata *metadata, struct ctf_program *out,
			struct error *err)
{
	struct compiler compiler = {
		.layout = {.program = out, .err = err},
		.program = out,
		.metadata = metadata,
		.err = err,
	};

	out->metadata = metadata;
	VECTOR_EACH(event, &metadata->events)
		compiler.has_switches |= strcmp(event->name, "sched_switch") == 0;
	int rc = compile_trace(&compiler);
	ctf_layout_free(&compiler.layout);
	return rc;
}

void ctf_program_free(struct ctf_program *program)
{
	VECTOR_EACH(stream, &program->streams) {
		map_free(&stream->events);
		vector_free(&stream->low_events);
	}
	map_free(&program->stream_ids);
	vector_free(&program->steps);
	vector_free(&program->loads);
	vector_free(&program->choices);
	vector_free(&program->events);
	vector_free(&program->streams);
}
