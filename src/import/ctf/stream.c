#include "import/ctf/stream.h"

#include <inttypes.h>
#include <sys/mman.h>

enum {
	RELEASE_BYTES = 1 << 21
};

struct batch {
	struct event *next;
	struct event *end;
};

static struct event *add(struct ctf_stream *stream, struct batch *out, enum event_type type,
			 uint64_t clock, unsigned cpu)
{
	*out->next = event_blank(type, ctf_time_ns(&stream->class->time, clock), cpu);
	return out->next++;
}

static void add_loss(struct ctf_stream *stream, struct batch *out, uint64_t clock, unsigned cpu,
		     int64_t count)
{
	if (!stream->class->types)
		return;
	struct event *event = add(stream, out, EVENT_LOST, clock, cpu);
	event->lost.count = count;
	event->lost.types = stream->class->types;
}

/* LTTng traces all CPUs from the start, though one may be silent for long. perf does not say. */
static void begin_data(struct ctf_stream *stream, struct batch *out, uint64_t clock, unsigned cpu)
{
	const struct ctf_reading *reading = stream->reading;
	struct event *mark = add(stream, out, EVENT_MARK, clock, cpu);

	if (stream->cpu < 0 && !ctf_from_perf(reading->program->metadata)) {
		int64_t begin_ns = ctf_time_ns(&stream->class->time, MIN(stream->begin, clock));
		mark->time_ns = MIN(mark->time_ns, MAX(begin_ns, reading->start_ns));
	}
}

/* With `broken`, the trace goes on without this stream. */
static void end_data(struct ctf_stream *stream, struct batch *out, bool broken)
{
	if (stream->cpu >= 0) {
		add(stream, out, EVENT_MARK, stream->clock, stream->cpu);
		if (broken && stream->class->types & 1 << EVENT_SWITCH)
			add(stream, out, EVENT_CPU_END, stream->clock, stream->cpu);
		else if (broken)
			add_loss(stream, out, stream->clock, stream->cpu, EVENT_UNKNOWN);
	}
	stream->cpu = -1;
	stream->begin = UINT64_MAX;
}

static void advance(struct ctf_stream *stream, size_t bytes)
{
	stream->offset += bytes;
	if (stream->reading->looking_ahead)
		return;
	stream->reading->import->done += bytes;
	/* Pages that stayed mapped would make the process look as large as the trace. */
	size_t behind = (stream->offset - stream->released) & -RELEASE_BYTES;
	if (behind && !stream->files[stream->file].bytes) {
		madvise((void *)(stream->mapping.bytes + stream->released), behind, MADV_DONTNEED);
		stream->released += behind;
	}
}

static void next_file(struct ctf_stream *stream)
{
	advance(stream, stream->mapping.size - stream->offset);
	ctf_stream_close(stream);
	stream->file++;
	stream->offset = stream->released = 0;
	stream->in_packet = false;
	stream->fault = CTF_FINE;
}

/* Gives up the rest of the file. */
static void damaged(struct ctf_stream *stream, struct batch *out, uint64_t at_bits,
		    const struct error *cause)
{
	if (!stream->reading->looking_ahead)
		import_damaged(stream->reading->import, stream->files[stream->file].path,
			       stream->offset + at_bits / 8, "%s", cause->text);
	end_data(stream, out, true);
	next_file(stream);
}

/* Snapshots of one ring buffer can hold the same packets. */
static bool is_repeat(const struct ctf_stream *stream)
{
	const uint64_t *slots = stream->slots;

	if (!stream->class || stream->last_file == stream->file)
		return false;
	if (ctf_packet_has(&stream->packet, CTF_SEQUENCE))
		return slots[CTF_SEQUENCE] <= stream->last_sequence &&
		       slots[CTF_CLOCK] <= stream->last_begin;
	return slots[CTF_CLOCK] <= stream->last_begin;
}

/* Some tracers' events stray a little outside of their packets, and a crash leaves no end. */
static void bound_times(struct ctf_stream *stream)
{
	const struct ctf_time *time = &stream->packet.class->time;
	uint64_t begin = stream->slots[CTF_CLOCK];
	uint64_t end = stream->slots[CTF_END_CLOCK];
	bool has_end = ctf_packet_has(&stream->packet, CTF_END_CLOCK) && end > 0 && end >= begin &&
		       end <= time->most_cycles;

	stream->earliest = ctf_packet_has(&stream->packet, CTF_CLOCK)
				   ? begin - MIN(begin, time->frequency)
				   : 0;
	stream->latest =
		has_end ? end + MIN(time->most_cycles - end, time->frequency) : time->most_cycles;
	stream->last_begin = begin;
	stream->last_end = has_end ? end : begin;
}

/*
 * A tracer discards events while it has no room for the next packet, and counts them as it closes
 * the full one. So they were lost after its last event, or else before it was opened.
 */
static void note_losses(struct ctf_stream *stream, struct batch *out)
{
	const uint64_t *slots = stream->slots;
	bool first = !stream->class;
	uint64_t expected = first ? 0 : stream->last_sequence + 1;
	bool missing =
		ctf_packet_has(&stream->packet, CTF_SEQUENCE) && slots[CTF_SEQUENCE] != expected;
	bool after_pause = !first && slots[CTF_CLOCK] > stream->last_end;
	bool new_folder = !first && stream->files[stream->last_file].folder !=
					    stream->files[stream->file].folder;
	/* Between two snapshots nothing was lost: nothing was asked for. */
	bool apart = new_folder &&
		     (ctf_packet_has(&stream->packet, CTF_SEQUENCE) ? missing : after_pause);

	stream->class = stream->packet.class;
	stream->discarded = 0;
	if (ctf_packet_has(&stream->packet, CTF_DISCARDED) && !(first && missing) && !apart &&
	    slots[CTF_DISCARDED] > stream->last_discarded)
		stream->discarded = MIN(slots[CTF_DISCARDED] - stream->last_discarded, INT32_MAX);

	if (apart)
		end_data(stream, out, true);
	else if (missing && (!first || stream->reading->program->streams.count > 1))
		add_loss(stream, out, slots[CTF_CLOCK], slots[CTF_CPU], EVENT_UNKNOWN);
	else if (stream->discarded && after_pause)
		add_loss(stream, out, slots[CTF_CLOCK], slots[CTF_CPU], 0);
	stream->last_sequence = slots[CTF_SEQUENCE];
	stream->last_discarded = slots[CTF_DISCARDED];
}

static int read_headers(struct ctf_stream *stream, struct error *err)
{
	struct mapping *file = &stream->mapping;

	if (!file->bytes)
		TRY(ctf_file_map(&stream->files[stream->file], file, err));
	TRY(ctf_packet_open(stream->reading->program, file->bytes + stream->offset,
			    file->size - stream->offset, stream->slots, &stream->packet, err));
	if (stream->class && stream->class != stream->packet.class)
		return error_set(err, -EINVAL, "the packet is of another stream");
	return 0;
}

static void open_packet(struct ctf_stream *stream, struct batch *out)
{
	struct error cause;

	if (stream->mapping.bytes && stream->offset == stream->mapping.size) {
		next_file(stream);
	} else if (read_headers(stream, &cause) < 0) {
		damaged(stream, out, 0, &cause);
	} else if (is_repeat(stream)) {
		stream->slots[CTF_DISCARDED] = stream->last_discarded;
		advance(stream, stream->packet.size);
	} else {
		note_losses(stream, out);
		bound_times(stream);
		if (stream->cpu < 0 && ctf_packet_has(&stream->packet, CTF_CLOCK))
			stream->begin = MIN(stream->begin, stream->last_begin);
		stream->last_file = stream->file;
		stream->in_packet = true;
	}
}

static void close_packet(struct ctf_stream *stream, struct batch *out)
{
	stream->in_packet = false;
	if (stream->packet.cut) {
		damaged(stream, out, stream->packet.input.at,
			&(struct error){.text = "the file ends within a packet"});
		return;
	}
	if (stream->discarded)
		add_loss(stream, out, MAX(stream->last_end, stream->clock), stream->slots[CTF_CPU],
			 stream->discarded);
	advance(stream, stream->packet.size);
}

/* What is wrong with the record that was decoded last. */
static void explain(const struct ctf_stream *stream, struct error *out)
{
	const uint64_t *slots = stream->slots;
	enum ctf_fault fault = stream->fault;

	if (fault == CTF_OVERRUN)
		error_format(out, false, 0, "the %s ends within an event",
			     stream->packet.cut ? "file" : "packet");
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
	const struct ctf_short_header *form = &class->short_header;
	uint64_t at = ctf_align(in->at, form->align_bits);

	if (LIKELY(at + form->bits + CTF_SHORTCUT_SLACK_BITS <= in->end)) {
		const uint8_t *header = in->packet + at / 8;
		uint64_t id = ctf_peek(header, &form->id, form->big);
		if (LIKELY(id < form->id_count)) {
			ctf_raise(&in->slots[CTF_CLOCK], ctf_peek(header, &form->clock, form->big),
				  form->clock.mask);
			in->slots[CTF_EVENT_CLASS] = in->slots[form->selector] = id;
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

static void read_events(struct ctf_stream *stream, struct batch *out)
{
	const struct ctf_program *program = stream->reading->program;
	const struct ctf_stream_program *class = stream->class;
	struct ctf_input in = stream->packet.input;
	struct event *event = out->next;
	/* One record can give three events. */
	const struct event *full = out->end - 2;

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

		event->time_ns = ctf_time_ns(&class->time, clock);
		event->cpu = cpu;
		if (UNLIKELY(kind->aside)) {
			event += kind->wanted;
			continue;
		}
		if (UNLIKELY((int)cpu != stream->cpu)) {
			event[1] = event[0];
			begin_data(stream, &(struct batch){event++, out->end}, clock, cpu);
			stream->cpu = cpu;
		}
		if (UNLIKELY(kind->names_thread) && event->tid != stream->named_tid) {
			event[1] = event[0];
			name_thread(stream, event++);
		}
		stream->clock = clock;
		event += kind->wanted;
	}
	stream->packet.input.at = in.at;
	out->next = event;
}

/* A file is left only while the batch is empty, since the events' texts lie in it. */
static int fill(struct merge_source *source, struct event *events, int room, struct error *err)
{
	struct ctf_stream *stream = (struct ctf_stream *)source;
	struct batch out = {.next = events, .end = events + room};
	struct error cause;

	while (out.next == events && stream->file < stream->file_count) {
		if (!stream->in_packet) {
			open_packet(stream, &out);
		} else if (stream->packet.input.at == stream->packet.input.end) {
			close_packet(stream, &out);
		} else if (stream->fault) {
			explain(stream, &cause);
			damaged(stream, &out, stream->packet.input.at, &cause);
		} else {
			read_events(stream, &out);
		}
	}
	if (out.next == events)
		end_data(stream, &out, false);
	return out.next - events;
}

void ctf_stream_open(struct ctf_stream *stream, struct ctf_reading *reading,
		     const struct ctf_file *files, size_t file_count)
{
	*stream = (struct ctf_stream){
		.source = {.fill = fill},
		.reading = reading,
		.files = files,
		.file_count = file_count,
		.cpu = -1,
		.named_tid = EVENT_UNKNOWN,
		.begin = UINT64_MAX,
	};
}

void ctf_stream_close(struct ctf_stream *stream)
{
	if (stream->mapping.bytes)
		ctf_file_unmap(&stream->files[stream->file], &stream->mapping);
}
