/* The blocks at the top level of TSDL. Entries that do not bear on decoding are passed over. */
#include "import/ctf/tsdl.h"

#include "base/clock.h"

/* "key = value;" or "key := type;" */
struct entry {
	struct tsdl_value key;
	struct tsdl_value value;
	const struct ctf_class *type;
};

/* False at the end of the block. */
static bool next_entry(struct tsdl *in, struct entry *entry)
{
	while (!tsdl_block_ends(in)) {
		if (tsdl_alias(in))
			continue;
		if (tsdl_is(in, "struct") || tsdl_is(in, "variant") || tsdl_is(in, "enum")) {
			tsdl_type(in);
			tsdl_expect(in, ';');
			continue;
		}
		*entry = (struct entry){0};
		tsdl_value(in, &entry->key);
		if (tsdl_accept(in, TSDL_DEFINE)) {
			entry->type = tsdl_type(in);
		} else {
			tsdl_expect(in, '=');
			tsdl_value(in, &entry->value);
		}
		tsdl_expect(in, ';');
		return in->rc == 0;
	}
	return false;
}

static bool is(const struct entry *entry, const char *key)
{
	return tsdl_named(&entry->key.name, key);
}

static const char *text_of(struct tsdl *in, const struct entry *entry)
{
	return tsdl_keep(in, entry->value.name.text, entry->value.name.size);
}

static uint64_t number_of(struct tsdl *in, const struct entry *entry)
{
	return tsdl_unsigned(in, &entry->value, UINT64_MAX);
}

static bool parse_uuid(const char *text, uint8_t uuid[CTF_UUID_SIZE])
{
	for (size_t i = 0; i < CTF_UUID_SIZE; i++, text += 2) {
		text += *text == '-';
		if (strspn(text, "0123456789abcdefABCDEF") < 2)
			return false;
		uuid[i] = strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
	}
	return *text == '\0';
}

static void read_trace(struct tsdl *in)
{
	struct ctf_metadata *metadata = in->metadata;

	for (struct entry entry; next_entry(in, &entry);) {
		if (is(&entry, "byte_order"))
			metadata->order = tsdl_order(in, &entry.value);
		else if (is(&entry, "uuid"))
			metadata->has_uuid = parse_uuid(entry.value.name.text, metadata->uuid);
		else if (is(&entry, "packet.header"))
			metadata->packet_header = entry.type;
	}
}

static void read_environment(struct tsdl *in)
{
	for (struct entry entry; next_entry(in, &entry);) {
		if (entry.value.is_number)
			tsdl_bind_length(in, &entry.key.name, entry.value.number);
		else
			tsdl_check(in, ctf_set_environment(in->metadata, entry.key.name.text,
							   entry.value.name.text, in->err));
	}
}

static void read_clock(struct tsdl *in)
{
	struct ctf_clock clock = {.name = "", .frequency = NS_PER_S, .from_epoch = true};

	for (struct entry entry; next_entry(in, &entry);) {
		if (is(&entry, "name"))
			clock.name = text_of(in, &entry);
		else if (is(&entry, "uuid"))
			clock.uuid = text_of(in, &entry);
		else if (is(&entry, "freq"))
			clock.frequency = number_of(in, &entry);
		else if (is(&entry, "offset_s"))
			clock.offset_s = entry.value.number;
		else if (is(&entry, "offset"))
			clock.offset_cycles = entry.value.number;
	}
	tsdl_check_memory(in, vector_push(&in->metadata->clocks, clock) == 0);
}

static void read_stream(struct tsdl *in)
{
	struct ctf_stream_class stream = {0};

	for (struct entry entry; next_entry(in, &entry);) {
		if (is(&entry, "id"))
			stream.id = number_of(in, &entry);
		else if (is(&entry, "packet.context"))
			stream.packet_context = entry.type;
		else if (is(&entry, "event.header"))
			stream.event_header = entry.type;
		else if (is(&entry, "event.context"))
			stream.common_context = entry.type;
	}
	tsdl_check_memory(in, vector_push(&in->metadata->streams, stream) == 0);
}

static void read_event(struct tsdl *in)
{
	struct ctf_metadata *metadata = in->metadata;
	struct ctf_event_class event = {.name = ""};

	/* An event need not name the only stream. */
	if (metadata->streams.count == 1)
		event.stream_id = metadata->streams.items[0].id;
	for (struct entry entry; next_entry(in, &entry);) {
		if (is(&entry, "name"))
			event.name = text_of(in, &entry);
		else if (is(&entry, "id"))
			event.id = number_of(in, &entry);
		else if (is(&entry, "stream_id"))
			event.stream_id = number_of(in, &entry);
		else if (is(&entry, "context"))
			event.context = entry.type;
		else if (is(&entry, "fields"))
			event.payload = entry.type;
	}
	tsdl_check_memory(in, vector_push(&metadata->events, event) == 0);
}

static void skip_block(struct tsdl *in)
{
	for (struct entry entry; next_entry(in, &entry);)
		;
}

static void read_statement(struct tsdl *in)
{
	static const struct {
		const char *keyword;
		void (*read)(struct tsdl *in);
		bool scoped;
	} blocks[] = {
		{"event", read_event, true}, {"stream", read_stream, true},
		{"trace", read_trace, true}, {"env", read_environment, false},
		{"clock", read_clock, true}, {"callsite", skip_block, true},
	};
	size_t scope = in->hidden.count;

	for (size_t i = 0; i < COUNT_OF(blocks); i++) {
		if (!tsdl_accept_word(in, blocks[i].keyword))
			continue;
		tsdl_expect(in, '{');
		blocks[i].read(in);
		if (blocks[i].scoped)
			tsdl_leave_scope(in, scope);
		tsdl_expect(in, ';');
		return;
	}
	if (!tsdl_alias(in)) {
		tsdl_type(in);
		tsdl_expect(in, ';');
	}
}

int ctf_parse_tsdl(const char *text, size_t size, struct ctf_metadata *out, struct error *err)
{
	struct tsdl in = {
		.start = text, .at = text, .end = text + size, .err = err, .metadata = out};

	out->roles_by_name = true;
	tsdl_next(&in);
	while (in.token != TSDL_END && tsdl_check(&in, ctf_declare(out, err)))
		read_statement(&in);
	if (out->order == CTF_NATIVE)
		tsdl_fail(&in, "no trace block gives the byte order");
	if (out->streams.count == 0)
		tsdl_check_memory(&in, vector_extend(&out->streams, 1) == 0);
	intern_free(&in.names);
	vector_free(&in.bound);
	vector_free(&in.hidden);
	return in.rc;
}
