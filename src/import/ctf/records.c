/* The loop over the records of one packet, in which an import spends its time. */
#include <inttypes.h>

#include "import/ctf/stream.h"

void ctf_records_explain(const struct ctf_stream *stream, struct error *out)
{
	const uint64_t *slots = stream->slots;
	enum ctf_fault fault = stream->fault;

	if (fault == CTF_OVERRUN)
		error_format(out, false, 0, "the %s ends within an event",
			     stream->packet.cut ? "file" : "packet");
	else if (fault == CTF_ZEROS)
		error_format(out, false, 0, "zeros stand in place of events");
	else if (fault == CTF_NO_OPTION)
		error_format(out, false, 0, "an event selects no option of a variant");
	else if (!ctf_find_event(stream->reading->program, stream->class, slots[CTF_EVENT_CLASS]))
		error_format(out, false, 0, "the metadata has no event %" PRIu64,
			     slots[CTF_EVENT_CLASS]);
	else if (slots[CTF_CPU] >= EVENT_MAX_CPUS)
		error_format(out, false, 0, "CPU %" PRIu64 " is past the limit of %d",
			     slots[CTF_CPU], EVENT_MAX_CPUS - 1);
	else if (slots[CTF_CLOCK] < stream->earliest || slots[CTF_CLOCK] > stream->latest)
		error_format(out, false, 0, "an event's time is far from its packet's");
	else
		error_format(out, false, 0, "an event has no size");
}

/* Works on a copy of the input, so that the caller's can stay in registers. */
static inline enum ctf_fault run_steps(const struct ctf_program *program, uint32_t first_step,
				       struct ctf_input *in, struct event *event)
{
	struct ctf_input copy = *in;
	enum ctf_fault fault = ctf_run(program, first_step, &copy, event);

	in->at = copy.at;
	return fault;
}

static inline enum ctf_fault read_header(const struct ctf_program *program,
					 const struct ctf_stream_program *class,
					 struct ctf_input *in, struct event *event)
{
	const struct ctf_short_header *shortcut = &class->short_header;
	uint64_t at = ctf_align(in->at, shortcut->align_bits);

	if (LIKELY(at + shortcut->reach_bits <= in->end)) {
		const uint8_t *header = in->packet + at / 8;
		uint64_t selector = ctf_peek(header, &shortcut->selector, shortcut->big);
		const struct ctf_header_form *form =
			&shortcut->forms[selector >= shortcut->forms[1].low];
		if (LIKELY(selector - form->low < form->count)) {
			in->slots[shortcut->selector_slot] = selector;
			in->slots[CTF_EVENT_CLASS] = ctf_peek(header, &form->id, shortcut->big);
			ctf_raise(&in->slots[CTF_CLOCK],
				  ctf_peek(header, &form->clock, shortcut->big), form->clock.mask);
			in->at = at + form->bits;
			return CTF_FINE;
		}
	}
	return run_steps(program, class->event_header, in, event);
}

static inline enum ctf_fault read_fields(const struct ctf_program *program,
					 const struct ctf_event_program *kind, struct ctf_input *in,
					 struct event events[2])
{
	const struct ctf_short_event *form = &kind->shortcut;
	uint64_t at = ctf_align(in->at, form->align_bits);

	events[0] = kind->blank;
	if (UNLIKELY(!form->align_bits || at + form->bits + CTF_SHORTCUT_SLACK_BITS > in->end))
		return run_steps(program, kind->first_step, in, events);
	ctf_move_fields(form, in->packet + at / 8, events);
	in->at = at + form->bits;
	return CTF_FINE;
}

/*
 * A lost page of a file reads as events of class 0, and their short timestamps as a clock that has
 * wrapped. It may begin within a record's header.
 */
static bool begins_zeros(const struct ctf_input *in, uint64_t start_bits)
{
	static const uint8_t zeros[512];
	uint64_t from = start_bits / 8 + sizeof(uint64_t);

	return from + sizeof(zeros) <= in->end / 8 &&
	       memcmp(in->packet + from, zeros, sizeof(zeros)) == 0;
}

/* LTTng traces all CPUs from the start, though one may be silent for long. perf does not say. */
static void mark_cpu(struct ctf_stream *stream, struct event *event)
{
	const struct ctf_reading *reading = stream->reading;
	int64_t time_ns = event->time_ns;

	if (stream->cpu < 0 && stream->begin != UINT64_MAX &&
	    !ctf_from_perf(reading->program->metadata)) {
		int64_t begin_ns = ctf_time_ns(&stream->class->time, stream->begin);
		time_ns = MIN(time_ns, MAX(begin_ns, reading->start_ns));
	}
	stream->cpu = event->cpu;
	*event = event_blank(EVENT_MARK, time_ns, event->cpu);
}

/* Turns an event into what its context says about the thread. */
static void name_thread(struct ctf_stream *stream, struct event *event)
{
	struct event thread = event_blank(EVENT_THREAD, event->time_ns, event->cpu);

	thread.task.tid = stream->named_tid = event->tid;
	thread.task.pid = event->pid;
	memcpy(&thread.task.name, stream->packet.input.packet + stream->slots[CTF_THREAD_NAME] / 8,
	       sizeof(thread.task.name));
	*event = thread;
}

int ctf_records_read(struct ctf_stream *stream, struct event *events, int room)
{
	const struct ctf_program *program = stream->reading->program;
	const struct ctf_stream_program *class = stream->class;
	struct ctf_input in = stream->packet.input;
	struct event *event = events;
	/* One record can give three events. */
	const struct event *full = events + room - 2;

	while (in.at < in.end && event < full) {
		uint64_t start = in.at;
		enum ctf_fault ending = read_header(program, class, &in, event);
		const struct ctf_event_program *kind =
			ctf_find_event(program, class, in.slots[CTF_EVENT_CLASS]);
		if (LIKELY(ending == CTF_FINE && kind))
			ending = read_fields(program, kind, &in, event);
		uint64_t clock = in.slots[CTF_CLOCK];
		uint64_t cpu = in.slots[CTF_CPU];
		if (UNLIKELY(ending != CTF_FINE || !kind || in.at == start ||
			     cpu >= EVENT_MAX_CPUS || clock < stream->earliest ||
			     clock > stream->latest)) {
			stream->fault = ending ?: CTF_NONSENSE;
			in.at = start;
			break;
		}

		if (UNLIKELY(clock - stream->clock > class->time.frequency / 1024) &&
		    begins_zeros(&in, start)) {
			stream->fault = CTF_ZEROS;
			in.at = start;
			break;
		}

		event->time_ns = ctf_time_ns(&class->time, clock);
		event->cpu = cpu;
		if (UNLIKELY(kind->aside)) {
			event += kind->wanted;
			continue;
		}
		if (UNLIKELY((int)cpu != stream->cpu)) {
			event[1] = event[0];
			mark_cpu(stream, event++);
		}
		if (UNLIKELY(kind->names_thread) && event->tid != stream->named_tid) {
			event[1] = event[0];
			name_thread(stream, event++);
		}
		stream->clock = clock;
		event += kind->wanted;
	}
	stream->packet.input.at = in.at;
	return event - events;
}
