/* Any sequence of events. Ids come from small ranges, so that events meet each other. */
#include "import/importer.h"
#include "track/syscalls.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum { RECORD_BYTES = 12 };

static const char *const texts[] = {
	"",
	"a",
	"b",
	"/",
	"/a/b",
	"../..",
	"./a//b/",
	"socket:[1]",
	"pipe:[2]",
	"\1\2\3\4",
	"a-name-of-16-byte",
	"a-name-of-16-by",
	"16 bytes of IPv6",
};

static int32_t small(uint8_t byte)
{
	static const int32_t odd[] = {-1,   -100,     INT32_MAX, INT32_MIN,
				      1030, 02000000, 0x10400,	 0x400};

	return byte & 0x80 ? odd[byte % COUNT_OF(odd)] : byte % 6;
}

static struct event_name name_of(uint8_t byte)
{
	struct event_name name = {0};
	const char *text = texts[byte % COUNT_OF(texts)];

	memcpy(name.bytes, text, MIN(strlen(text), sizeof(name)));
	return name;
}

static void fill(struct event *event, const uint8_t *in)
{
	int32_t words[4] = {small(in[0]), small(in[1]), small(in[2]), small(in[3])};

	memcpy(event->syscall.args, words, sizeof(words));
	if (event->type == EVENT_SWITCH) {
		event->change.prev_name = name_of(in[2]);
		event->change.next_name = name_of(in[3]);
		return;
	}
	if (event->type == EVENT_FORK) {
		event->fork.name = name_of(in[4]);
		event->fork.clone_flags = small(in[5]);
		return;
	}
	if (event->type <= EVENT_THREAD && event->type > EVENT_SWITCH) {
		event->task.name = name_of(in[2]);
		event->task.table = small(in[3]);
	} else if (event->type == EVENT_DESCRIPTOR) {
		event->descriptor.table = small(in[3]);
	} else if (event->type == EVENT_CALL_ENTRY || event->type == EVENT_CALL_EXIT) {
		event->call = event->detail % CALL_COUNT;
		event->syscall.number = in[3];
		event->syscall.result = small(in[4]);
	} else if (event->type >= EVENT_DISK) {
		event->block.sector = small(in[2]);
	}
	event->text = texts[in[5] % COUNT_OF(texts)];
	event->text_size = strlen(event->text);
}

static int read_events(struct import *import, struct error *err)
{
	struct cursor in = cursor_over(import->file.bytes, import->file.size);
	uint64_t time_ns = 0;

	strcpy(import->facts.machine, "x86_64");
	for (const uint8_t *record; (record = cursor_take(&in, RECORD_BYTES));) {
		time_ns += (uint64_t)(int8_t)record[1]
			   << (record[2] & 0x80 ? record[2] / 2 % 64 : 0);
		struct event event =
			event_blank(record[0] % EVENT_TYPE_COUNT, time_ns, record[2] % 4 * 17);
		event.tid = small(record[3]);
		event.pid = small(record[4]);
		event.detail = record[5];
		fill(&event, record + 6);
		TRY(feed_send(&import->feed, &event));
	}
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct error err;

	import_dry_run(read_events, "input", bytes, size, &err);
	return 0;
}
