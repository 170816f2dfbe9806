#include "import/ctf/json.h"

static const struct ctf_class byte_class = {.kind = CTF_INTEGER, .align_bits = 8, .bits = 8};
/* Wide text is skipped: no kernel writes any. */
static const struct ctf_class wide_class = {.kind = CTF_OPAQUE, .align_bits = 8, .bits = 8};

static const struct ctf_class *required_class(struct fragments *in, json_object *object,
					      const char *key)
{
	const struct ctf_class *class = fragment_class(in, object, key);

	if (!class)
		fragment_fail(in, "\"%s\" is missing", key);
	return class;
}

/* The text of an array's element, or "" if it is something else. */
static const char *text_at(json_object *array, size_t index)
{
	json_object *value = json_object_array_get_idx(array, index);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

static uint16_t read_roles(struct fragments *in, json_object *object)
{
	static const char *const names[CTF_ROLE_COUNT] = {
		[CTF_MAGIC] = "packet-magic-number",
		[CTF_UUID] = "metadata-stream-uuid",
		[CTF_STREAM_CLASS] = "data-stream-class-id",
		[CTF_STREAM_ID] = "data-stream-id",
		[CTF_TOTAL_BITS] = "packet-total-length",
		[CTF_CONTENT_BITS] = "packet-content-length",
		[CTF_CLOCK] = "default-clock-timestamp",
		[CTF_END_CLOCK] = "packet-end-default-clock-timestamp",
		[CTF_DISCARDED] = "discarded-event-record-counter-snapshot",
		[CTF_SEQUENCE] = "packet-sequence-number",
		[CTF_EVENT_CLASS] = "event-record-class-id",
	};
	json_object *list = fragment_optional(in, object, "roles", json_type_array);
	uint16_t roles = 0;

	for (size_t i = 0; i < fragment_count(in, list); i++)
		roles |= 1 << fragment_choose(in, text_at(list, i), names, COUNT_OF(names));
	return roles;
}

static const struct ctf_location *read_location(struct fragments *in, json_object *owner,
						const char *key)
{
	static const char *const scopes[CTF_SCOPE_COUNT] = {
		[CTF_PACKET_HEADER] = "packet-header",
		[CTF_PACKET_CONTEXT] = "packet-context",
		[CTF_EVENT_HEADER] = "event-record-header",
		[CTF_COMMON_CONTEXT] = "event-record-common-context",
		[CTF_EVENT_CONTEXT] = "event-record-specific-context",
		[CTF_PAYLOAD] = "event-record-payload",
	};
	json_object *object = fragment_required(in, owner, key, json_type_object);
	json_object *path = fragment_required(in, object, "path", json_type_array);
	const char *origin = fragment_text(in, object, "origin", "");
	size_t length = fragment_count(in, path);

	struct ctf_location *location =
		arena_alloc(&in->metadata->arena, sizeof(*location) + length * sizeof(char *));
	if (!fragment_check_memory(in, location))
		return NULL;
	location->origin = *origin ? CTF_FROM_SCOPE : CTF_FROM_PARENT;
	if (*origin)
		location->scope = fragment_choose(in, origin, scopes, COUNT_OF(scopes));
	location->length = length;
	for (size_t i = 0; i < length && fragment_declare(in); i++)
		if (json_object_array_get_idx(path, i))
			location->path[i] = fragment_keep(in, text_at(path, i));
	return location;
}

static struct ctf_ranges read_ranges(struct fragments *in, json_object *list)
{
	size_t count = fragment_count(in, list);
	struct ctf_range *ranges = arena_alloc(&in->metadata->arena, count * sizeof(*ranges));

	if (!fragment_check_memory(in, ranges))
		return (struct ctf_ranges){0};
	for (size_t i = 0; i < count && fragment_declare(in); i++) {
		json_object *pair = json_object_array_get_idx(list, i);
		if (!json_object_is_type(pair, json_type_array) || fragment_count(in, pair) != 2) {
			fragment_fail(in, "a range must be two integers");
			break;
		}
		ranges[i].low = fragment_integer(in, json_object_array_get_idx(pair, 0));
		ranges[i].high = fragment_integer(in, json_object_array_get_idx(pair, 1));
	}
	return (struct ctf_ranges){.items = ranges, .count = count};
}

static uint32_t read_alignment(struct fragments *in, json_object *object, const char *key)
{
	uint64_t bits = fragment_unsigned(in, object, key, 1);

	return MIN(bits, UINT32_MAX);
}

static uint64_t read_length(struct fragments *in, json_object *object)
{
	fragment_required(in, object, "length", json_type_int);
	return fragment_unsigned(in, object, "length", 0);
}

static uint64_t read_unit_bytes(struct fragments *in, json_object *object)
{
	static const char *const names[] = {"utf-8", "utf-16le", "utf-16be", "utf-32le",
					    "utf-32be"};
	static const uint8_t bytes[COUNT_OF(names)] = {1, 2, 2, 4, 4};
	const char *encoding = fragment_text(in, object, "encoding", names[0]);

	return bytes[fragment_choose(in, encoding, names, COUNT_OF(names))];
}

static const struct ctf_class *make(struct fragments *in, struct ctf_class draft)
{
	const struct ctf_class *class =
		in->rc < 0 ? NULL : ctf_class_make(in->metadata, draft, in->err);

	if (!class && in->rc == 0)
		in->rc = -EINVAL;
	return class;
}

static const struct ctf_class *read_fixed(struct fragments *in, json_object *object,
					  struct ctf_class draft)
{
	static const char *const bytes[] = {"little-endian", "big-endian"};
	static const char *const bits[] = {"first-to-last", "last-to-first"};
	size_t big = fragment_choose(in, fragment_text(in, object, "byte-order", NULL), bytes, 2);

	draft.order = big ? CTF_BIG : CTF_LITTLE;
	draft.reversed = fragment_choose(in, fragment_text(in, object, "bit-order", bits[big]),
					 bits, 2) != big;
	draft.bits = read_length(in, object);
	draft.align_bits = read_alignment(in, object, "alignment");
	return make(in, draft);
}

static const struct ctf_class *read_array(struct fragments *in, json_object *object,
					  struct ctf_class draft, const char *type)
{
	if (strstr(type, "dynamic"))
		draft.location = read_location(in, object, "length-field-location");
	else
		draft.length = read_length(in, object);
	if (strstr(type, "array"))
		draft.element = required_class(in, object, "element-field-class");
	else
		draft.element = read_unit_bytes(in, object) == 1 ? &byte_class : &wide_class;
	return make(in, draft);
}

static struct ctf_member read_member(struct fragments *in, json_object *object, enum ctf_kind kind)
{
	static const struct ctf_range truth = {.low = 1, .high = UINT64_MAX};
	static const char key[] = "selector-field-ranges";
	struct ctf_member member = {.name = "", .class = required_class(in, object, "field-class")};

	if (kind == CTF_STRUCT)
		member.name = fragment_keep(in, fragment_text(in, object, "name", NULL));
	else if (kind == CTF_OPTIONAL && !json_object_object_get(object, key))
		member.ranges = (struct ctf_ranges){.items = &truth, .count = 1};
	else
		member.ranges =
			read_ranges(in, fragment_required(in, object, key, json_type_array));
	return member;
}

static const struct ctf_class *read_compound(struct fragments *in, json_object *object,
					     struct ctf_class draft)
{
	CLEANUP(vector_free) VECTOR(struct ctf_member) members = {0};
	const char *key = draft.kind == CTF_STRUCT ? "member-classes" : "options";
	json_object *list = fragment_optional(in, object, key, json_type_array);
	size_t count = draft.kind == CTF_OPTIONAL ? 1 : fragment_count(in, list);

	for (size_t i = 0; i < count && in->rc == 0; i++) {
		json_object *item =
			draft.kind == CTF_OPTIONAL ? object : json_object_array_get_idx(list, i);
		fragment_check_memory(
			in, vector_push(&members, read_member(in, item, draft.kind)) == 0);
	}
	if (draft.kind != CTF_STRUCT)
		draft.location = read_location(in, object, "selector-field-location");
	draft.members = members.items;
	draft.member_count = members.count;
	return make(in, draft);
}

static const struct ctf_class *read_class(struct fragments *in, json_object *object)
{
	static const struct {
		const char *name;
		enum ctf_kind kind;
		bool is_signed;
	} types[] = {
		{"fixed-length-unsigned-integer", CTF_INTEGER, false},
		{"fixed-length-signed-integer", CTF_INTEGER, true},
		{"fixed-length-bit-array", CTF_INTEGER, false},
		{"fixed-length-bit-map", CTF_INTEGER, false},
		{"fixed-length-boolean", CTF_INTEGER, false},
		{"fixed-length-floating-point-number", CTF_OPAQUE, false},
		{"variable-length-unsigned-integer", CTF_VARINT, false},
		{"variable-length-signed-integer", CTF_VARINT, true},
		{"null-terminated-string", CTF_STRING, false},
		{"static-length-string", CTF_ARRAY, false},
		{"static-length-blob", CTF_ARRAY, false},
		{"static-length-array", CTF_ARRAY, false},
		{"dynamic-length-string", CTF_ARRAY, false},
		{"dynamic-length-blob", CTF_ARRAY, false},
		{"dynamic-length-array", CTF_ARRAY, false},
		{"structure", CTF_STRUCT, false},
		{"variant", CTF_VARIANT, false},
		{"optional", CTF_OPTIONAL, false},
	};
	const char *type = fragment_text(in, object, "type", NULL);
	size_t i = 0;

	while (i < COUNT_OF(types) && strcmp(type, types[i].name) != 0)
		i++;
	if (i == COUNT_OF(types)) {
		fragment_fail(in, "CTF 2 has no field class \"%s\"", type);
		return NULL;
	}

	struct ctf_class draft = {
		.kind = types[i].kind,
		.is_signed = types[i].is_signed,
		.roles = read_roles(in, object),
		.align_bits = read_alignment(in, object, "minimum-alignment"),
	};
	switch (types[i].kind) {
	case CTF_INTEGER:
	case CTF_OPAQUE:
		return read_fixed(in, object, draft);
	case CTF_VARINT:
	case CTF_STRING:
		draft.length = read_unit_bytes(in, object);
		return make(in, draft);
	case CTF_ARRAY:
		return read_array(in, object, draft, type);
	default:
		return read_compound(in, object, draft);
	}
}

/* Where the alias's class is kept, until the next call. */
static const struct ctf_class **alias(struct fragments *in, const char *name)
{
	int64_t number = intern_add(&in->alias_names, name, strlen(name));

	if (!fragment_check_memory(in, number >= 0 && vector_extend(&in->aliases, number + 1) == 0))
		return NULL;
	return &in->aliases.items[number];
}

const struct ctf_class *fragment_class(struct fragments *in, json_object *object, const char *key)
{
	json_object *value = json_object_object_get(object, key);

	if (!value || in->rc < 0)
		return NULL;
	if (!json_object_is_type(value, json_type_string))
		return read_class(in, value);

	const struct ctf_class **class = alias(in, json_object_get_string(value));
	if (class && !*class)
		fragment_fail(in, "no alias is named \"%s\"", json_object_get_string(value));
	return class ? *class : NULL;
}

void fragment_alias(struct fragments *in, json_object *fragment)
{
	const struct ctf_class *class = required_class(in, fragment, "field-class");
	const struct ctf_class **place = alias(in, fragment_text(in, fragment, "name", NULL));

	if (place)
		*place = class;
}
