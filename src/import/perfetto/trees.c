#include "import/perfetto/trees.h"

#include "import/perfetto/fields.h"

enum {
	KTHREADD_PID = 2,
	MOST_SENT_AHEAD = 1 << 16,
};

/* Some programs overwrite their whole command line, so the first word may hold arguments too. */
static struct cursor program_name(struct cursor word)
{
	word.end = memchr(word.at, ' ', cursor_left(&word)) ?: word.end;
	const uint8_t *slash = memrchr(word.at, '/', cursor_left(&word));

	if (slash && (*word.at == '/' || *word.at == '.'))
		word.at = slash + 1;
	return word;
}

static void decode_process(struct cursor process, struct event *event)
{
	struct cursor name = proto_find(process, PROCESS_CMDLINE).bytes;

	event->task.tid = event->task.pid = proto_find(process, PROCESS_PID).value;
	if (proto_find(process, PROCESS_PARENT).value != KTHREADD_PID)
		name = program_name(name);
	event->text = (const char *)name.at;
	event->text_size = strnlen(event->text, MIN(cursor_left(&name), EVENT_MAX_TEXT));
}

static void decode_thread(struct cursor thread, struct event *event)
{
	struct cursor name = proto_find(thread, THREAD_NAME).bytes;

	event->task.tid = proto_find(thread, THREAD_TID).value;
	event->task.pid = (int32_t)proto_find(thread, THREAD_PID).value ?: EVENT_UNKNOWN;
	memcpy(event->task.name.bytes, name.at, MIN(cursor_left(&name), EVENT_NAME_SIZE));
}

static bool next_entry(struct tree_reader *reader, struct event *event)
{
	for (;;) {
		struct proto_field field;
		struct packet packet;

		if (proto_next(&reader->entries, &field)) {
			*event = event_blank(EVENT_THREAD, reader->time_ns, 0);
			if (field.number == TREE_PROCESS)
				decode_process(field.bytes, event);
			else if (field.number == TREE_THREAD)
				decode_thread(field.bytes, event);
			if (event->task.tid > 0)
				return true;
		} else if (packet_next(reader->index, &reader->packets, &packet)) {
			uint64_t time_ns = proto_find(packet.bytes, PACKET_TIMESTAMP).value;
			reader->time_ns = MIN(time_ns, TIME_LIMIT_NS);
			reader->entries = proto_find(packet.bytes, PACKET_PROCESS_TREE).bytes;
		} else {
			return false;
		}
	}
}

static int trees_fill(struct merge_source *source, struct event *events, int room,
		      struct error *err)
{
	int count = 0;

	while (count < room && next_entry((struct tree_reader *)source, &events[count]))
		count++;
	return count;
}

struct tree_reader tree_reader_new(const struct index *index)
{
	return (struct tree_reader){
		.source.fill = trees_fill,
		.index = index,
		.packets = packet_list_read(&index->trees),
	};
}

int trees_send_first(const struct index *index, struct error *err)
{
	CLEANUP(map_free) struct map sent = {0};
	struct tree_reader reader = tree_reader_new(index);

	for (struct event event; sent.count < MOST_SENT_AHEAD && next_entry(&reader, &event);) {
		if (map_get(&sent, event.task.tid))
			continue;
		if (map_put(&sent, event.task.tid, 1) < 0)
			return error_memory(err);
		TRY(feed_send(&index->import->feed, &event));
	}
	return 0;
}
