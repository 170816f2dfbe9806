#include "track/tracepoints.h"

#include "track/syscalls.h"

#define RULE(name_, form_, member)                                      \
	{                                                               \
		name_, FIELD_##form_, offsetof(struct event, member), 0 \
	}
#define RULES(...) ((const struct field_rule[]){__VA_ARGS__, {0}})
#define ARRAY(name_, length_)                                                     \
	{                                                                         \
		name_, FIELD_ARRAY, offsetof(struct event, syscall.args), length_ \
	}
#define ARG(name_, position) RULE(name_, INT32, syscall.args[position])
#define PATH RULE("filename", TEXT, text), RULE("pathname", TEXT, text)
#define ADDRESS(port) \
	RULE(port, INT16, detail), RULE("v4addr", BYTES, text), RULE("v6addr", BYTES, text)

static const struct field_rule common_rules[] = {
	RULE("common_pid", INT32, tid),
	RULE("perf_tid", INT32, tid),
	RULE("perf_pid", INT32, pid),
	{0},
};

static const struct field_rule context_rules[] = {
	RULE("tid", INT32, tid), RULE("pid", INT32, pid), {0}};

static const struct field_rule switch_rules[] = {
	RULE("prev_comm", NAME, change.prev_name), RULE("prev_pid", INT32, change.prev_tid),
	RULE("prev_tid", INT32, change.prev_tid),  RULE("prev_state", INT16, detail),
	RULE("next_comm", NAME, change.next_name), RULE("next_pid", INT32, change.next_tid),
	RULE("next_tid", INT32, change.next_tid),  {0},
};

static const struct field_rule wake_rules[] = {
	RULE("comm", NAME, wake.name),	   RULE("pid", INT32, wake.tid),
	RULE("tid", INT32, wake.tid),	   RULE("target_cpu", INT32, wake.cpu),
	RULE("dest_cpu", INT32, wake.cpu), {0},
};

static const struct field_rule fork_rules[] = {
	RULE("parent_tid", INT32, fork.parent_tid), RULE("parent_pid", INT32, fork.parent_pid),
	RULE("child_comm", NAME, fork.name),	    RULE("child_tid", INT32, fork.child_tid),
	RULE("child_pid", INT32, fork.child_pid),   {0},
};

static const struct field_rule newtask_rules[] = {
	RULE("pid", INT32, fork.child_tid),
	RULE("comm", NAME, fork.name),
	RULE("clone_flags", INT64, fork.clone_flags),
	{0},
};

static const struct field_rule task_rules[] = {
	RULE("pid", INT32, task.tid),
	RULE("tid", INT32, task.tid),
	RULE("newcomm", NAME, task.name),
	RULE("filename", TEXT, text),
	RULE("old_pid", INT32, task.old_tid),
	RULE("old_tid", INT32, task.old_tid),
	{0},
};

static const struct field_rule thread_rules[] = {
	RULE("tid", INT32, task.tid),
	RULE("pid", INT32, task.pid),
	RULE("name", NAME, task.name),
	RULE("comm", NAME, task.name),
	RULE("file_table_address", INT64, task.table),
	{0},
};

static const struct field_rule descriptor_rules[] = {
	RULE("pid", INT32, descriptor.pid), RULE("file_table_address", INT64, descriptor.table),
	RULE("fd", INT32, descriptor.fd),   RULE("flags", INT32, descriptor.flags),
	RULE("filename", TEXT, text),	    {0},
};

static const struct field_rule block_rules[] = {
	RULE("dev", INT32, block.device),
	RULE("sector", INT64, block.sector),
	RULE("nr_sector", INT32, block.sectors),
	RULE("rwbs", RWBS, detail),
	RULE("tid", INT32, tid),
	RULE("diskname", TEXT, text),
	{0},
};

static const struct field_rule raw_rules[] = {
	RULE("id", INT32, syscall.number),
	ARRAY("args", 4),
	RULE("ret", INT64, syscall.result),
	{0},
};

static const struct field_rule exit_rules[] = {
	RULE("ret", INT64, syscall.result),
	ARRAY("fildes", 2),
	ARRAY("socket", 2),
	ADDRESS("sport"),
	{0},
};

static const struct {
	const char *name;
	const struct field_rule *rules;
	enum event_type type;
	enum call call;
} tracepoints[] = {
	{"sched_switch", switch_rules, EVENT_SWITCH, CALL_OTHER},
	{"sched_waking", wake_rules, EVENT_WAKING, CALL_OTHER},
	{"sched_wakeup", wake_rules, EVENT_WAKEUP, CALL_OTHER},
	{"sched_wakeup_new", wake_rules, EVENT_NEW, CALL_OTHER},
	{"sched_migrate_task", wake_rules, EVENT_MIGRATE, CALL_OTHER},
	{"sched_process_fork", fork_rules, EVENT_FORK, CALL_OTHER},
	{"task_newtask", newtask_rules, EVENT_FORK, CALL_OTHER},
	{"sched_process_exec", task_rules, EVENT_EXEC, CALL_OTHER},
	{"task_rename", task_rules, EVENT_RENAME, CALL_OTHER},
	{"sched_process_exit", task_rules, EVENT_EXIT, CALL_OTHER},
	{"sched_process_free", task_rules, EVENT_FREE, CALL_OTHER},
	{"lttng_statedump_process_state", thread_rules, EVENT_THREAD, CALL_OTHER},
	{"perf_comm", thread_rules, EVENT_THREAD, CALL_OTHER},
	{"perf_fork", thread_rules, EVENT_THREAD, CALL_OTHER},
	{"lttng_statedump_file_descriptor", descriptor_rules, EVENT_DESCRIPTOR, CALL_OTHER},
	{"lttng_statedump_block_device", block_rules, EVENT_DISK, CALL_OTHER},
	{"block_bio_queue", block_rules, EVENT_BLOCK_QUEUE, CALL_OTHER},
	{"block_rq_insert", block_rules, EVENT_BLOCK_INSERT, CALL_OTHER},
	{"block_rq_merge", block_rules, EVENT_BLOCK_MERGE, CALL_OTHER},
	{"block_rq_issue", block_rules, EVENT_BLOCK_ISSUE, CALL_OTHER},
	{"block_rq_requeue", block_rules, EVENT_BLOCK_REQUEUE, CALL_OTHER},
	{"block_rq_complete", block_rules, EVENT_BLOCK_COMPLETE, CALL_OTHER},
	{"sys_enter", raw_rules, EVENT_CALL_ENTRY, CALL_BY_NUMBER},
	{"sys_exit", raw_rules, EVENT_CALL_EXIT, CALL_BY_NUMBER},
	{"exit_syscall", exit_rules, EVENT_CALL_EXIT, CALL_PENDING},
};

/* Each argument that matters, at its position in the call. */
static const struct field_rule *const entry_rules[CALL_COUNT] = {
	[CALL_READ] = RULES(ARG("fd", 0)),
	[CALL_WRITE] = RULES(ARG("fd", 0)),
	[CALL_RECV] = RULES(ARG("fd", 0), ARG("flags", 3)),
	[CALL_RECVMSG] = RULES(ARG("fd", 0), ARG("flags", 2)),
	[CALL_SEND] = RULES(ARG("fd", 0)),
	[CALL_SENDFILE] = RULES(ARG("out_fd", 0), ARG("in_fd", 1)),
	[CALL_SPLICE] = RULES(ARG("fd_in", 0), ARG("fd_out", 2)),
	[CALL_OPEN] = RULES(PATH, ARG("flags", 1)),
	[CALL_CREAT] = RULES(PATH),
	[CALL_OPENAT] = RULES(ARG("dfd", 0), PATH, ARG("flags", 2)),
	[CALL_OPENAT2] = RULES(ARG("dfd", 0), PATH),
	[CALL_CLOSE] = RULES(ARG("fd", 0)),
	[CALL_CLOSE_RANGE] = RULES(ARG("fd", 0), ARG("max_fd", 1), ARG("flags", 2)),
	[CALL_DUP] = RULES(ARG("fildes", 0)),
	[CALL_DUP2] = RULES(ARG("oldfd", 0)),
	[CALL_DUP3] = RULES(ARG("oldfd", 0), ARG("flags", 2)),
	[CALL_FCNTL] = RULES(ARG("fd", 0), ARG("cmd", 1), ARG("arg", 2)),
	[CALL_IOCTL] = RULES(ARG("fd", 0), ARG("cmd", 1)),
	[CALL_PIPE2] = RULES(ARG("flags", 1)),
	[CALL_SOCKET] = RULES(ARG("family", 0), ARG("type", 1)),
	[CALL_SOCKETPAIR] = RULES(ARG("family", 0), ARG("type", 1)),
	[CALL_CONNECT] = RULES(ARG("fd", 0), ADDRESS("dport")),
	[CALL_ACCEPT] = RULES(ARG("fd", 0)),
	[CALL_ACCEPT4] = RULES(ARG("fd", 0), ARG("flags", 3)),
	[CALL_CHDIR] = RULES(PATH),
	[CALL_FCHDIR] = RULES(ARG("fd", 0)),
	[CALL_CLONE] = RULES(ARG("clone_flags", 0), ARG("flags", 0)),
	[CALL_UNSHARE] = RULES(ARG("unshare_flags", 0)),
	[CALL_EXECVE] = RULES(PATH),
};

/* Moves past the prefix if the text begins with it. */
static bool skip(const char **text, const char *prefix)
{
	bool found = strncmp(*text, prefix, strlen(prefix)) == 0;

	*text += found ? strlen(prefix) : 0;
	return found;
}

static bool find_syscall(const char *name, struct tracepoint *out)
{
	static const struct field_rule no_rules[] = {{0}};

	skip(&name, "compat_");
	bool exit = skip(&name, "syscall_exit_") || skip(&name, "sys_exit_");
	if (!exit && !skip(&name, "syscall_entry_") && !skip(&name, "sys_enter_") &&
	    !skip(&name, "sys_"))
		return false;
	enum call call = call_by_name(name);
	out->blank = event_blank(exit ? EVENT_CALL_EXIT : EVENT_CALL_ENTRY, 0, 0);
	out->blank.call = call;
	out->fields = exit ? exit_rules : entry_rules[call] ?: no_rules;
	return call != CALL_OTHER;
}

bool tracepoint_find(const char *name, struct tracepoint *out)
{
	const char *colon = strchr(name, ':');

	name = colon ? colon + 1 : name;
	for (size_t i = 0; i < COUNT_OF(tracepoints); i++) {
		if (strcmp(tracepoints[i].name, name) != 0)
			continue;
		out->blank = event_blank(tracepoints[i].type, 0, 0);
		out->blank.call = tracepoints[i].call;
		out->fields = tracepoints[i].rules;
		return true;
	}
	return find_syscall(name, out);
}

static const struct field_rule *find_rule(const struct field_rule *rules, const char *name)
{
	for (; rules->name; rules++)
		if (strcmp(rules->name, name) == 0)
			return rules;
	return NULL;
}

const struct field_rule *tracepoint_field(const struct tracepoint *tracepoint, const char *name)
{
	return find_rule(tracepoint->fields, name) ?: find_rule(common_rules, name);
}

const struct field_rule *tracepoint_context_field(const char *name)
{
	return find_rule(context_rules, name);
}

/* The operation's letter may follow an F for a flush; the flags that follow it reuse no letter. */
static uint16_t rwbs_bits(const char *letters, size_t size)
{
	return memchr(letters, 'D', size)   ? BLOCK_DISCARD
	       : memchr(letters, 'W', size) ? BLOCK_WRITE
	       : memchr(letters, 'R', size) ? BLOCK_READ
					    : 0;
}

void event_set_long_text(struct event *event, const struct field_rule *rule, const char *bytes,
			 size_t size)
{
	size = MIN(size, EVENT_MAX_TEXT);
	if (rule->form != FIELD_BYTES)
		size = strnlen(bytes, size);

	if (rule->form == FIELD_NAME) {
		struct event_name name = {0};
		memcpy(name.bytes, bytes, MIN(size, sizeof(name)));
		memcpy((char *)event + rule->offset, &name, sizeof(name));
	} else if (rule->form == FIELD_RWBS) {
		event->detail = rwbs_bits(bytes, size);
	} else if ((rule->form == FIELD_TEXT || rule->form == FIELD_BYTES) && size) {
		event->text = bytes;
		event->text_size = size;
	}
}
