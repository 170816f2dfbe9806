#include "import/perfetto/ftrace.h"

#include "import/perfetto/fields.h"

#define WAKE_FIELDS                                            \
	{                                                      \
		"comm", "pid", "prio", "success", "target_cpu" \
	}
#define REQUEST_FIELDS(fourth)                               \
	{                                                    \
		"dev", "sector", "nr_sector", fourth, "rwbs" \
	}

/* Each tracepoint's number in FtraceEvent, and its fields, which are numbered from 1. */
static const struct {
	unsigned number;
	const char *name;
	const char *fields[FTRACE_FIELD_LIMIT - 1];
} messages[] = {
	{4,
	 "sched_switch",
	 {"prev_comm", "prev_pid", "prev_prio", "prev_state", "next_comm", "next_pid"}},
	{17, "sched_wakeup", WAKE_FIELDS},
	{20, "sched_waking", WAKE_FIELDS},
	{114, "sched_wakeup_new", WAKE_FIELDS},
	{491, "sched_migrate_task", {"comm", "pid", "prio", "orig_cpu", "dest_cpu"}},
	{235, "task_newtask", {"pid", "comm", "clone_flags"}},
	{236, "task_rename", {"pid", "oldcomm", "newcomm"}},
	{237, "sched_process_exec", {"filename", "pid", "old_pid"}},
	{238, "sched_process_exit", {"comm", "pid"}},
	{239, "sched_process_fork", {"parent_comm", "parent_pid", "child_comm", "child_pid"}},
	{240, "sched_process_free", {"comm", "pid"}},
	{119, "block_bio_queue", {"dev", "sector", "nr_sector", "rwbs"}},
	{126, "block_rq_insert", REQUEST_FIELDS("bytes")},
	{45, "block_rq_issue", REQUEST_FIELDS("bytes")},
	{129, "block_rq_requeue", REQUEST_FIELDS("errors")},
	{125, "block_rq_complete", REQUEST_FIELDS("errors")},
	{329, "sys_enter", {"id", "args"}},
	{330, "sys_exit", {"id", "ret"}},
};

_Static_assert(COUNT_OF(messages) <= FTRACE_KIND_LIMIT, "each message has a kind");

void ftrace_kinds_init(struct ftrace_kinds *kinds)
{
	*kinds = (struct ftrace_kinds){0};
	for (size_t i = 0; i < COUNT_OF(messages); i++) {
		struct ftrace_kind *kind = &kinds->list[i];
		struct tracepoint known;
		if (!tracepoint_find(messages[i].name, &known))
			continue;
		kind->blank = known.blank;
		for (size_t field = 0; messages[i].fields[field]; field++)
			kind->rules[field + 1] =
				tracepoint_field(&known, messages[i].fields[field]);
		kinds->by_number[messages[i].number] = kind;
	}
}

/* `elements` counts the values that an array has had. */
static inline void set_field(struct event *event, const struct field_rule *rule,
			     struct proto_field field, size_t *elements)
{
	if (UNLIKELY(rule->form == FIELD_ARRAY)) {
		if (field.wire == WIRE_VARINT)
			event_set_element(event, rule, (*elements)++, field.value);
		while (cursor_left(&field.bytes))
			event_set_element(event, rule, (*elements)++, cursor_varint(&field.bytes));
	} else if (field.wire == WIRE_VARINT) {
		event_set_number(event, rule, field.value);
	} else {
		event_set_text(event, rule, (const char *)field.bytes.at,
			       cursor_left(&field.bytes));
	}
}

static int decode_known(const struct ftrace_kind *kind, struct cursor in, struct event *event)
{
	size_t elements = 0;

	*event = kind->blank;
	for (struct proto_field field; proto_next(&in, &field);)
		if (field.number < FTRACE_FIELD_LIMIT && kind->rules[field.number])
			set_field(event, kind->rules[field.number], field, &elements);
	return in.failed ? -EBADMSG : 1;
}

/* A tracepoint for which the recorder had no message spells out its name and its fields'. */
static int decode_generic(struct cursor in, struct event *event)
{
	struct tracepoint known;
	size_t elements = 0;
	char name[64];

	copy_text(name, sizeof(name), proto_find(in, GENERIC_NAME).bytes);
	if (!tracepoint_find(name, &known))
		return 0;
	*event = known.blank;
	for (struct proto_field field, value; proto_next(&in, &field);) {
		if (field.number != GENERIC_FIELD)
			continue;
		copy_text(name, sizeof(name), proto_find(field.bytes, GENERIC_FIELD_NAME).bytes);
		const struct field_rule *rule = tracepoint_field(&known, name);
		while (rule && proto_next(&field.bytes, &value))
			if (value.number != GENERIC_FIELD_NAME)
				set_field(event, rule, value, &elements);
	}
	return in.failed ? -EBADMSG : 1;
}

int ftrace_decode(const struct ftrace_kinds *kinds, struct cursor message, struct event *event)
{
	uint64_t time_ns = UINT64_MAX;
	int32_t tid = EVENT_UNKNOWN;
	int rc = 0;

	for (struct proto_field field; rc >= 0 && proto_next(&message, &field);) {
		if (field.number == FTRACE_TIME)
			time_ns = field.value;
		else if (field.number == FTRACE_TID)
			tid = field.value;
		else if (field.number == FTRACE_GENERIC)
			rc = decode_generic(field.bytes, event);
		else if (field.number < FTRACE_NUMBER_LIMIT && kinds->by_number[field.number])
			rc = decode_known(kinds->by_number[field.number], field.bytes, event);
	}
	event->time_ns = time_ns;
	event->tid = tid;
	return message.failed || time_ns > TIME_LIMIT_NS ? -EBADMSG : rc;
}
