/*
 * Which tracepoints and fields mean what, in the spellings of the kernel, perf and LTTng.
 *
 * A decoder looks up each kind of record once, and each of its fields. For each record it then
 * copies the blank, sets the time and the CPU, and hands every field that has a rule to one of
 * the setters below. It skips records and fields that are not known here.
 */
#pragma once

#include <string.h>

#include "track/event.h"

enum field_form {
	FIELD_INT16,
	FIELD_INT32,
	FIELD_INT64,
	FIELD_ARRAY, /* Of integers: event_set_element(). */
	FIELD_NAME,  /* event_set_text(), as for those that follow. */
	FIELD_TEXT,
	FIELD_BYTES, /* An IP address: pass the array's bytes as they lie, in network order. */
	FIELD_RWBS,  /* Text from the kernel, and a number from LTTng. */
};

struct field_rule {
	const char *name;
	uint8_t form;
	uint8_t offset; /* In struct event. */
	uint8_t length; /* The elements of an array that matter. */
};

struct tracepoint {
	struct event blank;
	const struct field_rule *fields; /* Ends with a NULL name. */
};

/*
 * Takes a name such as "sched_switch", "sched:sched_switch", "sys_enter", "sys_enter_read" or
 * "syscall_entry_read". False if it means nothing to the tracker.
 */
bool tracepoint_find(const char *name, struct tracepoint *out);

/*
 * The rule for a field of the payload, or NULL. It also knows common_pid, perf_tid and perf_pid.
 * Pass the name without the underscore that CTF puts before it.
 */
const struct field_rule *tracepoint_field(const struct tracepoint *tracepoint, const char *name);
/* The same for a field of LTTng's event context. */
const struct field_rule *tracepoint_context_field(const char *name);

/* Each setter ignores a rule of the wrong form, so a trace that lies about a type is harmless. */

/* Extend the sign of a signed field first. */
static inline void event_set_number(struct event *event, const struct field_rule *rule,
				    int64_t value)
{
	char *to = (char *)event + rule->offset;

	if (LIKELY(rule->form == FIELD_INT32))
		memcpy(to, &(int32_t){value}, sizeof(int32_t));
	else if (rule->form == FIELD_INT64)
		memcpy(to, &value, sizeof(value));
	else if (rule->form == FIELD_INT16 || rule->form == FIELD_RWBS)
		event->detail = value;
}

static inline void event_set_element(struct event *event, const struct field_rule *rule,
				     size_t index, int64_t value)
{
	if (rule->form == FIELD_ARRAY && index < rule->length)
		event->syscall.args[index] = value;
}

void event_set_long_text(struct event *event, const struct field_rule *rule, const char *bytes,
			 size_t size);

/* The text ends at a NUL or after `size` bytes. All but a name is borrowed: see feed_commit(). */
static inline void event_set_text(struct event *event, const struct field_rule *rule,
				  const char *bytes, size_t size)
{
	if (LIKELY(rule->form == FIELD_NAME && size >= EVENT_NAME_SIZE))
		memcpy((char *)event + rule->offset, bytes, EVENT_NAME_SIZE);
	else
		event_set_long_text(event, rule, bytes, size);
}
