#include "import/ctf/metadata.h"

#include <endian.h>

#include "base/bytes.h"

enum {
	PACKET_MAGIC = 0x75d11d57,
	CONTENT_BITS_AT = 24,
	TOTAL_BITS_AT = 28,
	COMPRESSION_AT = 32,
	ENCRYPTION_AT = 33,
	MAJOR_AT = 35,
	HEADER_BYTES = 37,
	/* CTF2-PMETA-1.0 extends the header, and states its size. LTTng keeps the short one. */
	HEADER_BITS_AT = 40,
	LONG_HEADER_BYTES = 44,
	RECORD_SEPARATOR = 0x1e,
};

static uint32_t word_at(const uint8_t *bytes, bool big)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return big ? be32toh(word) : le32toh(word);
}

static bool is_packet(const uint8_t *bytes, size_t size)
{
	return size >= sizeof(uint32_t) &&
	       (word_at(bytes, false) == PACKET_MAGIC || word_at(bytes, true) == PACKET_MAGIC);
}

bool ctf_metadata_probe(const uint8_t *bytes, size_t size)
{
	/* Text from before CTF 1.8 lacks the opening comment. */
	static const char *const openings[] = {"\x1e", "/* CTF", "typealias"};

	for (size_t i = 0; i < COUNT_OF(openings); i++)
		if (size >= strlen(openings[i]) && !memcmp(bytes, openings[i], strlen(openings[i])))
			return true;
	return is_packet(bytes, size);
}

static int unpack_one(struct cursor *in, struct buffer *text, struct error *err)
{
	const uint8_t *packet = in->at;
	size_t left = cursor_left(in);

	if (left < HEADER_BYTES)
		return error_set(err, -EINVAL, "the file ends within a packet header");
	if (!is_packet(packet, left))
		return error_set(err, -EINVAL, "no packet begins here");
	if (packet[COMPRESSION_AT] || packet[ENCRYPTION_AT])
		return error_set(err, -ENOTSUP, "the packet is compressed or encrypted");

	bool big = word_at(packet, true) == PACKET_MAGIC;
	size_t content = word_at(packet + CONTENT_BITS_AT, big) / 8;
	size_t total = word_at(packet + TOTAL_BITS_AT, big) / 8;
	size_t header = HEADER_BYTES;
	if (packet[MAJOR_AT] == 2 && MIN(left, content) >= LONG_HEADER_BYTES &&
	    word_at(packet + HEADER_BITS_AT, big) == LONG_HEADER_BYTES * 8)
		header = LONG_HEADER_BYTES;
	if (content < header || content > total)
		return error_set(err, -EINVAL, "the packet's sizes are impossible");
	if (content > left)
		return error_set(err, -EINVAL, "the file ends within a packet");
	buffer_put(text, packet + header, content - header);
	in->at += MIN(total, left);
	return text->failed ? error_memory(err) : 0;
}

int ctf_metadata_parse(const uint8_t *bytes, size_t size, struct ctf_metadata *out,
		       struct error *err)
{
	CLEANUP(buffer_free) struct buffer text = {0};

	if (size > CTF_MAX_METADATA_BYTES)
		return error_set(err, -EFBIG, "it is larger than the limit of %d MiB",
				 CTF_MAX_METADATA_BYTES >> 20);
	if (is_packet(bytes, size)) {
		for (struct cursor in = cursor_over(bytes, size); cursor_left(&in);) {
			int rc = unpack_one(&in, &text, err);
			if (rc < 0)
				return error_wrap(err, rc, "offset %td", in.at - bytes);
		}
		bytes = text.bytes.items;
		size = text.bytes.count;
	}
	if (size == 0)
		return error_set(err, -EINVAL, "it is empty");
	if (bytes[0] == RECORD_SEPARATOR)
		return ctf_parse_json((const char *)bytes, size, out, err);
	return ctf_parse_tsdl((const char *)bytes, size, out, err);
}

void ctf_metadata_free(struct ctf_metadata *metadata)
{
	vector_free(&metadata->clocks);
	vector_free(&metadata->streams);
	vector_free(&metadata->events);
	arena_free(&metadata->arena);
}

int ctf_declare(struct ctf_metadata *metadata, struct error *err)
{
	if (++metadata->declarations > CTF_MAX_DECLARATIONS)
		return error_set(err, -EFBIG, "more declarations than the limit of %d",
				 CTF_MAX_DECLARATIONS);
	return 0;
}

static void measure_array(struct ctf_class *array)
{
	const struct ctf_class *element = array->element;

	array->depth = element->depth + 1;
	array->align_bits = MAX(array->align_bits, element->align_bits);
	/* Any longer array is over the limit too, and this one's size cannot overflow. */
	uint64_t length = MIN(array->length, CTF_MAX_FIELD_BITS + 1);
	if (array->location || element->bits == CTF_VARIES)
		array->bits = CTF_VARIES;
	else if (length == 0)
		array->bits = 0;
	else
		array->bits = (length - 1) * ctf_align(element->bits, element->align_bits) +
			      element->bits;
}

static void measure_members(struct ctf_class *class)
{
	class->bits = class->kind == CTF_STRUCT ? 0 : CTF_VARIES;
	for (size_t i = 0; i < class->member_count; i++) {
		const struct ctf_class *member = class->members[i].class;
		class->depth = MAX(class->depth, member->depth + 1);
		class->bits = ctf_append(class->bits, member);
		/* An option is aligned only once it is selected. */
		if (class->kind == CTF_STRUCT)
			class->align_bits = MAX(class->align_bits, member->align_bits);
	}
}

static int measure(struct ctf_class *class, struct error *err)
{
	if (__builtin_popcount(class->align_bits) != 1 || class->align_bits > CTF_MAX_ALIGN_BITS)
		return error_set(err, -EINVAL, "an alignment must be a power of two up to %d",
				 CTF_MAX_ALIGN_BITS);
	switch (class->kind) {
	case CTF_INTEGER:
	case CTF_OPAQUE:
		if (class->bits == 0 || class->bits == CTF_VARIES)
			return error_set(err, -EINVAL, "a number needs a size");
		if (class->bits > 64)
			class->kind = CTF_OPAQUE;
		break;
	case CTF_VARINT:
	case CTF_STRING:
		class->align_bits = 8;
		class->bits = CTF_VARIES;
		break;
	case CTF_ARRAY:
		measure_array(class);
		break;
	default:
		measure_members(class);
	}
	if (class->depth > CTF_MAX_DEPTH)
		return error_set(err, -EINVAL, "fields nest deeper than the limit of %d",
				 CTF_MAX_DEPTH);
	if (class->bits != CTF_VARIES && class->bits > CTF_MAX_FIELD_BITS)
		return error_set(err, -EINVAL, "a field is larger than the limit of %d MiB",
				 (int)(CTF_MAX_FIELD_BITS >> 23));
	return 0;
}

const struct ctf_class *ctf_class_make(struct ctf_metadata *metadata, struct ctf_class draft,
				       struct error *err)
{
	/* A copy of a class copies its members, so they count again. */
	metadata->declarations += draft.member_count;
	if (ctf_declare(metadata, err) < 0 || measure(&draft, err) < 0)
		return NULL;

	size_t members_size = draft.member_count * sizeof(*draft.members);
	struct ctf_class *class = arena_alloc(&metadata->arena, sizeof(draft) + members_size);
	if (!class) {
		(void)error_memory(err);
		return NULL;
	}
	*class = draft;
	if (members_size)
		class->members = memcpy(class + 1, draft.members, members_size);
	return class;
}

int ctf_set_environment(struct ctf_metadata *metadata, const char *key, const char *value,
			struct error *err)
{
	const struct {
		const char *key;
		const char **value;
	} known[] = {
		{"domain", &metadata->domain},	 {"tracer_name", &metadata->tracer},
		{"hostname", &metadata->host},	 {"kernel_release", &metadata->release},
		{"host", &metadata->host},	 {"release", &metadata->release},
		{"machine", &metadata->machine},
	};

	for (size_t i = 0; i < COUNT_OF(known); i++) {
		if (strcmp(key, known[i].key) != 0)
			continue;
		*known[i].value = arena_copy(&metadata->arena, value, strlen(value));
		return *known[i].value ? 0 : error_memory(err);
	}
	return 0;
}
