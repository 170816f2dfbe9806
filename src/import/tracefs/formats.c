#include "import/tracefs/formats.h"

#include <event-parse.h>
#include <regex.h>
#include <stdio.h>

static int64_t load_field(const struct raw_field *field, const uint8_t *at, bool swap)
{
	uint64_t value = load_number(at, field->size, swap);
	unsigned spare = 64 - 8 * field->size;

	return field->is_signed ? (int64_t)(value << spare) >> spare : (int64_t)value;
}

bool raw_field_decode(const struct raw_field *field, const uint8_t *record, size_t size, bool swap,
		      struct event *event)
{
	const uint8_t *at = record + field->from;

	if (field->storage == STORED_NUMBER) {
		event_set_number(event, field->rule, load_field(field, at, swap));
	} else if (field->storage == STORED_ARRAY) {
		for (size_t i = 0; i < field->rule->length; i++)
			event_set_element(event, field->rule, i,
					  load_field(field, at + i * field->size, swap));
	} else if (field->storage == STORED_TEXT) {
		event_set_text(event, field->rule, (const char *)at, field->size);
	} else {
		uint32_t place = load_u32(at, swap);
		size_t start = (place & 0xffff) +
			       (field->storage == STORED_AFTER ? field->from + field->size : 0);
		if (start + (place >> 16) > size)
			return false;
		event_set_text(event, field->rule, (const char *)record + start, place >> 16);
	}
	return true;
}

/* False if the field is declared in a way that no kernel declares it. */
static bool bind_field(const struct tep_format_field *declared, const struct field_rule *rule,
		       bool swap, struct raw_field *field)
{
	if (declared->offset < 0 || declared->offset > UINT16_MAX || declared->size < 0 ||
	    declared->size > UINT16_MAX)
		return false;
	*field = (struct raw_field){
		.rule = rule,
		.from = declared->offset,
		.size = declared->size,
		.to = rule->offset,
		.is_signed = declared->flags & TEP_FIELD_IS_SIGNED,
	};

	if (declared->flags & TEP_FIELD_IS_DYNAMIC) {
		bool relative = declared->flags & TEP_FIELD_IS_RELATIVE;
		field->storage = relative ? STORED_AFTER : STORED_ELSEWHERE;
		return field->size == 4;
	}
	if (declared->flags & TEP_FIELD_IS_STRING) {
		bool whole_name = rule->form == FIELD_NAME && field->size >= EVENT_NAME_SIZE;
		field->storage = whole_name ? STORED_NAME : STORED_TEXT;
		return true;
	}
	if (declared->flags & TEP_FIELD_IS_ARRAY) {
		if (declared->arraylen == 0 || declared->arraylen < rule->length)
			return false;
		field->size /= declared->arraylen;
		field->storage = STORED_ARRAY;
	} else {
		bool plain = rule->form == FIELD_INT32 && field->size == 4 && !swap;
		field->storage = plain ? STORED_INT32 : STORED_NUMBER;
	}
	return field->size == 1 || field->size == 2 || field->size == 4 || field->size == 8;
}

static bool bind_fields(const struct tep_format_field *declared, const struct tracepoint *known,
			bool swap, struct raw_format *format)
{
	for (; declared; declared = declared->next) {
		const struct field_rule *rule = tracepoint_field(known, declared->name);
		if (!rule)
			continue;
		if (format->field_count == FORMAT_MAX_FIELDS ||
		    !bind_field(declared, rule, swap, &format->fields[format->field_count++]))
			return false;
		format->least_size =
			MAX(format->least_size, (unsigned)(declared->offset + declared->size));
	}
	return true;
}

static void parser_free(struct tep_handle **parser)
{
	tep_free(*parser);
}

static int bind_format(struct raw_formats *formats, const struct tracepoint *known,
		       const char *text)
{
	tep_set_loglevel(TEP_LOG_NONE);
	CLEANUP(parser_free) struct tep_handle *parser = tep_alloc();
	CLEANUP(mem_free) struct raw_format *format = calloc(1, sizeof(*format));
	if (!parser || !format)
		return -ENOMEM;

	struct tep_event *parsed = NULL;
	if (tep_parse_format(parser, &parsed, text, strlen(text), "") != 0 || parsed->id < 0 ||
	    parsed->id > UINT16_MAX || raw_formats_find(formats, parsed->id) ||
	    formats->count == FORMAT_MAX_KNOWN ||
	    !bind_fields(parsed->format.common_fields, known, formats->swap, format))
		return -EBADMSG;

	TRY(vector_extend(&formats->by_id, parsed->id + 1));
	format->blank = known->blank;
	format->index = formats->count++;
	formats->by_id.items[parsed->id] = TAKE(format);
	return 0;
}

/*
 * The library leaks on declarations that it cannot parse, and the rule for printing is arbitrary C.
 * So it is shown only the plain fields, among which are all that matter.
 */
static int keep_plain_fields(struct cursor text, struct buffer *out)
{
	static const char plain[] = "^\tfield:(__(data|rel)_loc char\\[\\] [a-z_]+|"
				    "([a-z][a-z_0-9]* |__[a-z_0-9]+_t |__[su][0-9]+ "
				    ")+[a-z_][a-z_0-9]*(\\[[A-Z_0-9]+\\])?);"
				    "\toffset:[0-9]{1,5};\tsize:[0-9]{1,5};(\tsigned:[01];)?$";
	CLEANUP(regfree) regex_t pattern = {0};
	char line[256];

	if (regcomp(&pattern, plain, REG_EXTENDED | REG_NOSUB) != 0)
		return -ENOMEM;
	while (cursor_left(&text)) {
		copy_text(line, sizeof(line), take_line(&text));
		if (!strncmp(line, "print fmt:", strlen("print fmt:")))
			return 0;
		if (regexec(&pattern, line, 0, NULL, 0) == 0) {
			buffer_put(out, line, strlen(line));
			buffer_put(out, "\n", 1);
		} else if (*line && (strncmp(line, "\tfield:", strlen("\tfield:")) != 0 ||
				     !strstr(line, ";\toffset:"))) {
			break;
		}
	}
	return -EBADMSG;
}

int raw_formats_add(struct raw_formats *formats, struct cursor text)
{
	char line[128], name[sizeof(line)], id[6];
	struct tracepoint known;

	/* A trace.dat holds thousands of formats, and to parse them all is slower than the rest. */
	copy_text(line, sizeof(line), take_line(&text));
	if (sscanf(line, "name: %s", name) != 1 || !tracepoint_find(name, &known))
		return 0;
	copy_text(line, sizeof(line), take_line(&text));
	if (sscanf(line, "ID: %5[0-9]", id) != 1 || cursor_left(&text) > FORMAT_MAX_BYTES)
		return -EBADMSG;
	take_line(&text);

	CLEANUP(buffer_free) struct buffer shown = {0};
	buffer_put(&shown, line,
		   snprintf(line, sizeof(line), "name: known\nID: %s\nformat:\n", id));
	TRY(keep_plain_fields(text, &shown));
	buffer_put_text(&shown, "\n\nprint fmt: \"\"\n");
	return shown.failed ? -ENOMEM : bind_format(formats, &known, (char *)shown.bytes.items);
}

void raw_formats_free(struct raw_formats *formats)
{
	VECTOR_EACH(format, &formats->by_id)
		free(*format);
	vector_free(&formats->by_id);
}
