#include "import/ctf/stream.h"

#include <sys/mman.h>

enum { RELEASE_BYTES = 1 << 21 };

static struct event *add(struct ctf_stream *stream, struct event **out, enum event_type type,
			 uint64_t clock, unsigned cpu)
{
	**out = event_blank(type, ctf_time_ns(&stream->class->time, clock), cpu);
	return (*out)++;
}

static void add_loss(struct ctf_stream *stream, struct event **out, uint64_t clock, unsigned cpu,
		     int64_t count)
{
	if (!stream->class->types)
		return;
	struct event *event = add(stream, out, EVENT_LOST, clock, cpu);
	event->lost.count = count;
	event->lost.types = stream->class->types;
}

/* With `broken`, the trace goes on without this stream. */
static void end_data(struct ctf_stream *stream, struct event **out, bool broken)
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
static void damaged(struct ctf_stream *stream, struct event **out, uint64_t at_bits,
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
static void note_losses(struct ctf_stream *stream, struct event **out)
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

	if (apart) {
		end_data(stream, out, true);
	} else if (missing && (!first || stream->reading->program->streams.count > 1)) {
		add_loss(stream, out, slots[CTF_CLOCK], slots[CTF_CPU], EVENT_UNKNOWN);
	} else if (stream->discarded && after_pause) {
		add_loss(stream, out, slots[CTF_CLOCK], slots[CTF_CPU], 1);
		stream->discarded -= stream->discarded > 1;
	}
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

static void open_packet(struct ctf_stream *stream, struct event **out)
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

static void close_packet(struct ctf_stream *stream, struct event **out)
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

/* A file is left only while the batch is empty, since the events' texts lie in it. */
static int fill(struct merge_source *source, struct event *events, int room, struct error *err)
{
	struct ctf_stream *stream = (struct ctf_stream *)source;
	struct event *next = events;
	struct error cause;

	while (next == events && stream->file < stream->file_count) {
		if (!stream->in_packet) {
			open_packet(stream, &next);
		} else if (stream->packet.input.at == stream->packet.input.end) {
			close_packet(stream, &next);
		} else if (stream->fault) {
			ctf_records_explain(stream, &cause);
			damaged(stream, &next, stream->packet.input.at, &cause);
		} else {
			next += ctf_records_read(stream, events, room);
		}
	}
	if (next == events)
		end_data(stream, &next, false);
	return next - events;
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
