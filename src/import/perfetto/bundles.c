#include "import/perfetto/bundles.h"

#define RUN_OUT UINT64_MAX

/* Times are stored as differences, the first from 0. */
static inline uint64_t next_time(struct cursor *column, uint64_t time_ns)
{
	return column->at == column->end ? RUN_OUT : time_ns + cursor_varint(column);
}

/* Decodes the next whole event that means something, or that shows where the data resumes. */
static int next_event(struct bundle_reader *reader)
{
	reader->event_ns = RUN_OUT;
	for (struct proto_field field; proto_next(&reader->events, &field);) {
		if (field.number != BUNDLE_EVENT)
			continue;
		int meant = ftrace_decode(reader->kinds, field.bytes, &reader->event);
		TRY(meant);
		reader->passed_ns = reader->event.time_ns;
		if (!meant && reader->begun && !reader->lost)
			continue;
		if (!meant) {
			int32_t tid = reader->event.tid;
			reader->event = event_blank(EVENT_MARK, reader->event.time_ns, 0);
			reader->event.tid = tid;
		}
		reader->event.cpu = reader->cpu;
		reader->event_ns = reader->event.time_ns;
		break;
	}
	return 0;
}

static inline int add_name(struct bundle_reader *reader, const uint8_t *bytes, size_t size)
{
	if (reader->names.count == BUNDLE_MAX_NAMES)
		return -EBADMSG;
	TRY(vector_push(&reader->names, (struct event_name){0}));
	memcpy(&reader->names.items[reader->names.count - 1], bytes, MIN(size, EVENT_NAME_SIZE));
	return 0;
}

static int open_columns(struct bundle_reader *reader, struct cursor compact)
{
	memset(reader->columns, 0, sizeof(reader->columns));
	reader->names.count = 0;
	for (struct proto_field field; proto_next(&compact, &field);) {
		if (field.number == COMPACT_NAME) {
			TRY(add_name(reader, field.bytes.at, cursor_left(&field.bytes)));
		} else if (field.number < COMPACT_FIELD_LIMIT) {
			if (field.wire != WIRE_BYTES || reader->columns[field.number].at)
				return -EBADMSG;
			reader->columns[field.number] = field.bytes;
		}
	}
	reader->switch_ns = next_time(&reader->columns[COMPACT_SWITCH_TIME], 0);
	reader->waking_ns = next_time(&reader->columns[COMPACT_WAKING_TIME], 0);
	return compact.failed ? -EBADMSG : 0;
}

/* Events keep the clock that ftrace used, which is the boot clock unless a bundle says otherwise.
 */
static void place_clock(const struct index *index, struct cursor bundle, uint64_t clock)
{
	struct trace_facts *facts = &index->import->facts;
	uint64_t own_ns = proto_find(bundle, BUNDLE_CLOCK_TIME).value;
	uint64_t boot_ns = proto_find(bundle, BUNDLE_BOOT_TIME).value;

	if (clock == BUNDLE_CLOCK_MONOTONIC_RAW)
		facts->wall_offset_ns = index->raw_to_wall_ns;
	else if (own_ns && own_ns <= TIME_LIMIT_NS && boot_ns <= TIME_LIMIT_NS)
		facts->wall_offset_ns =
			index->boot_to_wall_ns + ((int64_t)boot_ns - (int64_t)own_ns);
	else
		facts->has_wall_clock = false;
}

static int open_bundle(struct bundle_reader *reader, const struct packet *packet)
{
	struct cursor in = packet->bytes, compact = {0};

	reader->index->import->done += cursor_left(&in);
	reader->offset = packet->offset;
	reader->lost |= packet->after_drop || reader->lost_later;
	reader->lost_later = false;
	for (struct proto_field field; proto_next(&in, &field);) {
		if (LIKELY(field.number == BUNDLE_EVENT))
			continue;
		if (field.number == BUNDLE_COMPACT)
			compact = field.bytes;
		else if (field.number == BUNDLE_LOST)
			reader->lost |= field.value != 0;
		else if (field.number == BUNDLE_ERROR)
			reader->lost_later = true; /* The recorder skipped a page. */
		else if (field.number == BUNDLE_CLOCK && field.value && !reader->begun)
			place_clock(reader->index, packet->bytes, field.value);
	}
	if (in.failed)
		return -EBADMSG;
	reader->events = packet->bytes;
	TRY(open_columns(reader, compact));
	return next_event(reader);
}

static inline bool take_name(struct bundle_reader *reader, struct cursor *column,
			     struct event_name *name)
{
	uint64_t number = cursor_varint(column);

	if (UNLIKELY(column->failed || number >= reader->names.count))
		return false;
	*name = reader->names.items[number];
	return true;
}

static inline bool take_switch(struct bundle_reader *reader, struct event *event)
{
	struct cursor *columns = reader->columns;

	*event = reader->blank_switch;
	event->time_ns = reader->switch_ns;
	event->detail = cursor_varint(&columns[COMPACT_SWITCH_STATE]);
	event->change.next_tid = cursor_varint(&columns[COMPACT_SWITCH_TID]);
	reader->switch_ns = next_time(&columns[COMPACT_SWITCH_TIME], reader->switch_ns);
	return take_name(reader, &columns[COMPACT_SWITCH_NAME], &event->change.next_name) &&
	       !(columns[COMPACT_SWITCH_STATE].failed | columns[COMPACT_SWITCH_TID].failed |
		 columns[COMPACT_SWITCH_TIME].failed);
}

static inline bool take_waking(struct bundle_reader *reader, struct event *event)
{
	struct cursor *columns = reader->columns;

	*event = reader->blank_waking;
	event->time_ns = reader->waking_ns;
	event->wake.tid = cursor_varint(&columns[COMPACT_WAKING_TID]);
	event->wake.cpu = cursor_varint(&columns[COMPACT_WAKING_CPU]);
	reader->waking_ns = next_time(&columns[COMPACT_WAKING_TIME], reader->waking_ns);
	return take_name(reader, &columns[COMPACT_WAKING_NAME], &event->wake.name) &&
	       !(columns[COMPACT_WAKING_TID].failed | columns[COMPACT_WAKING_CPU].failed |
		 columns[COMPACT_WAKING_TIME].failed);
}

/* Gives 0 when there may be more, -ENODATA after the last bundle and -EBADMSG at damage. */
static int decode_some(struct bundle_reader *reader, struct event **next, const struct event *end)
{
	while (*next + 2 < end) {
		uint64_t column_ns = MIN(reader->switch_ns, reader->waking_ns);
		uint64_t time_ns = MIN(column_ns, reader->event_ns);

		if (UNLIKELY(time_ns > TIME_LIMIT_NS)) {
			struct packet packet;
			if (time_ns != RUN_OUT)
				return -EBADMSG;
			if (!packet_next(reader->index, &reader->packets, &packet))
				return -ENODATA;
			TRY(open_bundle(reader, &packet));
			continue;
		}
		/* What was overwritten before the first event lies outside the trace. */
		if (UNLIKELY(reader->lost) && reader->begun)
			*(*next)++ = event_blank(EVENT_LOST, time_ns, reader->cpu);
		reader->lost = false;
		reader->begun = true;

		if (time_ns == reader->event_ns) {
			*(*next)++ = reader->event;
			TRY(next_event(reader));
		} else if (time_ns == reader->waking_ns ? take_waking(reader, *next)
							: take_switch(reader, *next)) {
			(*next)++;
		} else {
			return -EBADMSG;
		}
		reader->last_ns = time_ns;
	}
	return 0;
}

static int bundles_fill(struct merge_source *source, struct event *events, int room,
			struct error *err)
{
	struct bundle_reader *reader = (struct bundle_reader *)source;
	struct event *next = events;

	if (reader->ended)
		return 0;
	int rc = decode_some(reader, &next, events + room);
	if (rc == -ENOMEM)
		return error_memory(err);
	if (rc == -EBADMSG)
		import_damaged(reader->index->import, NULL, reader->offset,
			       "a bundle of CPU %u's events is damaged", reader->cpu);
	reader->ended = rc < 0;
	if (reader->ended && reader->begun) {
		bool whole = rc == -ENODATA && !reader->index->cut_short && !reader->lost &&
			     !reader->lost_later;
		int64_t end_ns =
			rc == -ENODATA ? MAX(reader->last_ns, reader->passed_ns) : reader->last_ns;
		*next++ = event_blank(whole ? EVENT_MARK : EVENT_CPU_END, end_ns, reader->cpu);
	}
	return next - events;
}

void bundle_reader_init(struct bundle_reader *reader, const struct index *index,
			const struct ftrace_kinds *kinds, const struct packet_list *list)
{
	*reader = (struct bundle_reader){
		.source.fill = bundles_fill,
		.index = index,
		.kinds = kinds,
		.packets = packet_list_read(list),
		.cpu = list->cpu,
		.event_ns = RUN_OUT,
		.switch_ns = RUN_OUT,
		.waking_ns = RUN_OUT,
		.blank_switch = event_blank(EVENT_SWITCH, 0, list->cpu),
		.blank_waking = event_blank(EVENT_WAKING, 0, list->cpu),
	};
}

void bundle_reader_free(struct bundle_reader *reader)
{
	vector_free(&reader->names);
}
