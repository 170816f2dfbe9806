/* Binds the kernel's raw tracepoint records to events, by the formats that tracefs publishes. */
#pragma once

#include "import/binary.h"
#include "import/importer.h"
#include "track/tracepoints.h"

enum {
	FORMAT_MAX_BYTES = 1 << 16,
	FORMAT_MAX_FIELDS = 12,
	FORMAT_MAX_KNOWN = 1024,
};

enum field_storage {
	STORED_INT32, /* This and the next are the common cases, and plain copies. */
	STORED_NAME,
	STORED_NUMBER,
	STORED_ARRAY,
	STORED_TEXT,
	STORED_ELSEWHERE, /* Text, by its length and its offset in the record. */
	STORED_AFTER,	  /* The same, by its offset from the field's end. */
};

struct raw_field {
	const struct field_rule *rule;
	uint16_t from;
	uint16_t size; /* Of one element, for an array. */
	uint8_t to;
	uint8_t storage;
	bool is_signed;
};

struct raw_format {
	struct event blank;
	unsigned index; /* Counts the known formats from 0. */
	unsigned least_size;
	unsigned field_count;
	struct raw_field fields[FORMAT_MAX_FIELDS];
};

/* Zeroed, it knows no tracepoint. Set `swap` before adding any. */
struct raw_formats {
	bool swap;
	unsigned count;
	VECTOR(struct raw_format *) by_id;
};

/*
 * Takes the text of a format file, and keeps it if its tracepoint means something to the tracker.
 * Gives -EBADMSG if it should be kept and cannot be read.
 */
int raw_formats_add(struct raw_formats *formats, struct cursor text);
void raw_formats_free(struct raw_formats *formats);

static inline const struct raw_format *raw_formats_find(const struct raw_formats *formats,
							uint64_t id)
{
	return id < formats->by_id.count ? formats->by_id.items[id] : NULL;
}

bool raw_field_decode(const struct raw_field *field, const uint8_t *record, size_t size, bool swap,
		      struct event *event);

/* Fills in all but the time and the CPU, and borrows text. False if the record is too short. */
static inline bool raw_decode(const struct raw_format *format, const uint8_t *record, size_t size,
			      bool swap, struct event *event)
{
	if (UNLIKELY(size < format->least_size))
		return false;
	*event = format->blank;

	const struct raw_field *end = format->fields + format->field_count;
	for (const struct raw_field *field = format->fields; field < end; field++) {
		char *to = (char *)event + field->to;
		if (field->storage == STORED_INT32)
			memcpy(to, record + field->from, sizeof(int32_t));
		else if (field->storage == STORED_NAME)
			memcpy(to, record + field->from, EVENT_NAME_SIZE);
		else if (!raw_field_decode(field, record, size, swap, event))
			return false;
	}
	return true;
}
