/* The fragments of CTF 2's metadata, which is a JSON text sequence (RFC 7464). */
#include "import/ctf/json.h"

enum {
	MAX_FRAGMENT_BYTES = 512 << 10,
	/* A structure's member lies three levels of JSON below it. */
	MAX_JSON_DEPTH = 3 * CTF_MAX_DEPTH + 16,
};

static void read_preamble(struct fragments *in, json_object *fragment)
{
	json_object *uuid = fragment_optional(in, fragment, "uuid", json_type_array);
	json_object *extensions = fragment_optional(in, fragment, "extensions", json_type_object);

	if (fragment_unsigned(in, fragment, "version", 0) != 2)
		fragment_fail(in, "only version 2 is known");
	if (extensions) {
		/* An extension can change how anything is decoded. */
		json_object_object_foreach(extensions, name, set) {
			if (json_object_is_type(set, json_type_object) &&
			    json_object_object_length(set))
				fragment_fail(in, "the trace needs an extension from \"%s\"", name);
		}
	}
	in->metadata->has_uuid = fragment_count(in, uuid) == CTF_UUID_SIZE;
	for (size_t i = 0; i < CTF_UUID_SIZE && in->metadata->has_uuid; i++)
		in->metadata->uuid[i] = fragment_integer(in, json_object_array_get_idx(uuid, i));
}

static void read_trace(struct fragments *in, json_object *fragment)
{
	json_object *environment = fragment_optional(in, fragment, "environment", json_type_object);

	in->metadata->packet_header = fragment_class(in, fragment, "packet-header-field-class");
	if (!environment)
		return;
	json_object_object_foreach(environment, key, value) {
		if (in->rc == 0 && json_object_is_type(value, json_type_string))
			in->rc = ctf_set_environment(in->metadata, key,
						     json_object_get_string(value), in->err);
	}
}

static void read_clock(struct fragments *in, json_object *fragment)
{
	json_object *offset =
		fragment_optional(in, fragment, "offset-from-origin", json_type_object);
	json_object *seconds = fragment_optional(in, offset, "seconds", json_type_int);
	/* The only origin that is a string is the Unix epoch. */
	json_object *origin = json_object_object_get(fragment, "origin");
	struct ctf_clock clock = {
		.name = fragment_keep(in, fragment_text(in, fragment, "id", NULL)),
		.uuid = fragment_keep(in, fragment_text(in, fragment, "uid", "")),
		.frequency = fragment_unsigned(in, fragment, "frequency", 0),
		.offset_s = seconds ? fragment_integer(in, seconds) : 0,
		.offset_cycles = fragment_unsigned(in, offset, "cycles", 0),
		.from_epoch = json_object_is_type(origin, json_type_string),
	};

	fragment_check_memory(in, vector_push(&in->metadata->clocks, clock) == 0);
}

static void read_stream(struct fragments *in, json_object *fragment)
{
	const char *clock = fragment_text(in, fragment, "default-clock-class-id", "");
	struct ctf_stream_class stream = {
		.id = fragment_unsigned(in, fragment, "id", 0),
		.clock = *clock ? fragment_keep(in, clock) : NULL,
		.packet_context = fragment_class(in, fragment, "packet-context-field-class"),
		.event_header = fragment_class(in, fragment, "event-record-header-field-class"),
		.common_context =
			fragment_class(in, fragment, "event-record-common-context-field-class"),
	};

	fragment_check_memory(in, vector_push(&in->metadata->streams, stream) == 0);
}

static void read_event(struct fragments *in, json_object *fragment)
{
	struct ctf_event_class event = {
		.id = fragment_unsigned(in, fragment, "id", 0),
		.stream_id = fragment_unsigned(in, fragment, "data-stream-class-id", 0),
		.name = fragment_keep(in, fragment_text(in, fragment, "name", "")),
		.context = fragment_class(in, fragment, "specific-context-field-class"),
		.payload = fragment_class(in, fragment, "payload-field-class"),
	};

	fragment_check_memory(in, vector_push(&in->metadata->events, event) == 0);
}

static void read_fragment(struct fragments *in, json_object *fragment, bool first)
{
	static const char *const types[] = {
		"preamble",    "field-class-alias", "trace-class",
		"clock-class", "data-stream-class", "event-record-class",
	};
	static void (*const readers[COUNT_OF(types)])(struct fragments *, json_object *) = {
		read_preamble, fragment_alias, read_trace, read_clock, read_stream, read_event,
	};
	size_t type = fragment_choose(in, fragment_text(in, fragment, "type", NULL), types,
				      COUNT_OF(types));

	if (first != (type == 0))
		fragment_fail(in, "the preamble must come first, and only once");
	if (fragment_declare(in))
		readers[type](in, fragment);
}

static void parse_fragment(struct fragments *in, json_tokener *tokener, const char *text,
			   size_t size, bool first)
{
	if (size > MAX_FRAGMENT_BYTES) {
		fragment_fail(in, "it is larger than the limit of %d KiB",
			      MAX_FRAGMENT_BYTES >> 10);
		return;
	}
	json_tokener_reset(tokener);
	json_object *fragment = json_tokener_parse_ex(tokener, text, size);
	enum json_tokener_error cause = json_tokener_get_error(tokener);
	if (cause == json_tokener_success)
		read_fragment(in, fragment, first);
	else if (cause == json_tokener_continue)
		fragment_fail(in, "its JSON is cut short");
	else if (cause == json_tokener_error_depth)
		fragment_fail(in, "fields nest deeper than the limit of %d", CTF_MAX_DEPTH);
	else
		fragment_fail(in, "byte %zu of its JSON: %s", json_tokener_get_parse_end(tokener),
			      json_tokener_error_desc(cause));
	json_object_put(fragment);
}

int ctf_parse_json(const char *text, size_t size, struct ctf_metadata *out, struct error *err)
{
	struct fragments in = {.err = err, .metadata = out};
	json_tokener *tokener = json_tokener_new_ex(MAX_JSON_DEPTH);
	const char *end = text + size;
	size_t count = 0;

	if (!tokener)
		return error_memory(err);
	for (const char *at = text; at < end && in.rc == 0;) {
		const char *start = at + 1;
		at = memchr(start, text[0], end - start) ?: end;
		if (at > start)
			parse_fragment(&in, tokener, start, at - start, count++ == 0);
	}
	json_tokener_free(tokener);
	intern_free(&in.alias_names);
	vector_free(&in.aliases);
	return in.rc < 0 ? error_wrap(err, in.rc, "fragment %zu", count) : 0;
}
