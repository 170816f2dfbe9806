#include "import/text/payload.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>

#include "track/syscalls.h"

/*
 * How each event is printed: by the kernel, by the plugins of trace-cmd and perf, and raw. {Kfield}
 * reads a field of kind K, and text after the pattern is ignored, since vendors add fields.
 */
enum step_kind {
	STEP_END = '\0',
	STEP_NUMBER = 'd',
	STEP_HEX = 'x',
	STEP_STATE = 's',
	STEP_DEVICE = 'v', /* major,minor */
	STEP_WORD = 'w',
	STEP_NAME = 'n', /* This and the next two end where the text that follows them matches. */
	STEP_PATH = 'p',
	STEP_SKIP = '*',
};

static const struct {
	const char *events;
	const char *pattern;
} spellings[] = {
	{"sched_switch",
	 "prev_comm={nprev_comm} prev_pid={dprev_pid} prev_prio={d} prev_state={sprev_state} ==> "
	 "next_comm={nnext_comm} next_pid={dnext_pid} next_prio="},
	{"sched_switch",
	 "prev_comm={nprev_comm} prev_pid={dprev_pid} prev_prio={d} prev_state={sprev_state} "
	 "next_comm={nnext_comm} next_pid={dnext_pid} next_prio="},
	{"sched_switch",
	 "{nprev_comm}:{dprev_pid} [{d}] {sprev_state} ==> {nnext_comm}:{dnext_pid} [{d}]"},
	{"sched_wak*", "comm={ncomm} pid={dpid} prio={d} target_cpu={dtarget_cpu}"},
	{"sched_wak*", "comm={ncomm} pid={dpid} prio={*} target_cpu={dtarget_cpu}"},
	{"sched_wak*", "{ncomm}:{dpid} [{d}]{*}CPU:{dtarget_cpu}"},
	{"sched_migrate_task", "comm={ncomm} pid={dpid} prio={*} dest_cpu={ddest_cpu}"},
	{"sched_process_fork", "parent_comm={n} parent_pid={dparent_pid} child_comm={nchild_comm} "
			       "child_pid={dchild_pid}"},
	{"sched_process_fork",
	 "comm={n} pid={dparent_pid} child_comm={nchild_comm} child_pid={dchild_pid}"},
	{"sched_process_exec", "filename={pfilename} pid={dpid} old_pid={dold_pid}"},
	{"sched_process_exit", "comm={n} pid={dpid} prio="},
	{"sched_process_free", "comm={n} pid={dpid} prio="},
	{"task_newtask", "pid={dpid} comm={ncomm} clone_flags={xclone_flags} "},
	{"task_rename", "pid={dpid} oldcomm={n} newcomm={nnewcomm} oom_score_adj="},
	{"task_rename", "oldcomm={n} newcomm={nnewcomm} oom_score_adj="},
	{"block_rq_*", "{vdev} {wrwbs} {*}) {dsector} + {dnr_sector} "},
	{"block_bio_*", "{vdev} {wrwbs} {dsector} + {dnr_sector} "},
	{"block_*", "dev={ddev} sector={dsector} nr_sector={dnr_sector} {*}rwbs={wrwbs}"},
	{"sys_enter", "NR {did} ({xargs}, {xargs}, {xargs}, {xargs}, "},
	{"sys_exit", "NR {did} = {dret}"},
	{"sys_exit", "id={did} ret={dret}"},
	{"sys_exit_*", "{dret}"},
	{"sys_exit_*", "{*}ret={dret}"},
};

/* A literal, and the field after it. */
struct step {
	const char *literal;
	uint64_t head; /* Its first eight bytes, under the mask. */
	uint64_t mask;
	uint8_t size;
	uint8_t element;
	char kind;
	const struct field_rule *rule;
};

static const struct step *compile(const struct tracepoint *tracepoint, const char *pattern,
				  struct arena *arena)
{
	struct step *steps = arena_alloc(arena, (strlen(pattern) / 3 + 1) * sizeof(*steps));
	unsigned elements = 0;

	for (struct step *step = steps; step; step++) {
		step->literal = pattern;
		step->size = strcspn(pattern, "{");
		for (size_t i = 0; i < MIN(step->size, sizeof(step->head)); i++) {
			step->head |= (uint64_t)(uint8_t)pattern[i] << i * 8;
			step->mask |= UINT64_C(0xff) << i * 8;
		}
		pattern += step->size;
		if (!*pattern)
			break;
		char field[32] = "";
		size_t size = strcspn(pattern + 2, "}");
		memcpy(field, pattern + 2, size);
		step->kind = pattern[1];
		step->rule = tracepoint_field(tracepoint, field);
		step->element = step->rule && step->rule->form == FIELD_ARRAY ? elements++ : 0;
		pattern += size + 3;
	}
	return steps;
}

int payload_compile(const char *name, struct arena *arena, struct payload_format *out)
{
	const char *colon = strchr(name, ':');
	size_t count = 0;

	*out = (struct payload_format){0};
	if (!tracepoint_find(name, &out->tracepoint))
		return 0;
	for (size_t i = 0; i < COUNT_OF(spellings) && count < PAYLOAD_MAX_PATTERNS; i++)
		if (fnmatch(spellings[i].events, colon ? colon + 1 : name, 0) == 0 &&
		    !(out->patterns[count++] =
			      compile(&out->tracepoint, spellings[i].pattern, arena)))
			return -ENOMEM;
	return count || out->tracepoint.blank.type == EVENT_CALL_ENTRY;
}

/* No literal is longer than three words. */
static inline bool literal_at(const struct step *step, const char *at)
{
	if ((word_at(at) & step->mask) != step->head)
		return false;
	if (step->size <= 8)
		return true;
	return word_at(at + step->size - 8) == word_at(step->literal + step->size - 8) &&
	       (step->size <= 16 || word_at(at + 8) == word_at(step->literal + 8));
}

/* Gives the kernel's number for a state, so far as the tracker tells them apart. */
static inline const char *scan_state(const char *at, uint64_t *out)
{
	if (is_digit(*at))
		return scan_number(at, out);
	if (!is_word(*at))
		return NULL;
	/* An x is a dead thread before Linux 4.14, and from trace-cmd a parked one since. */
	*out = *at == 'R' ? 0 : *at == 'Z' || *at == 'X' ? 16 : *at == 'x' ? 64 : 1;
	while (*at > ' ')
		at++;
	return at;
}

static const char *scan_device(const char *at, uint64_t *out)
{
	uint64_t major, minor;

	if (!(at = scan_digits(at, &major)) || *at != ',' || !(at = scan_digits(at + 1, &minor)))
		return NULL;
	*out = major << 20 | minor;
	return at;
}

/* A failed match costs at most this many tries, however the line is made. */
struct matcher {
	const char *end;
	struct event *event;
	int tries;
};

static bool match(struct matcher *matcher, const struct step *step, const char *at);

static inline void set_name(struct event *event, const struct field_rule *rule, const char *at,
			    size_t size)
{
	typedef char bytes __attribute__((vector_size(EVENT_NAME_SIZE)));
	static const bytes places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
	bytes name;

	memcpy(&name, at, sizeof(name));
	name &= places < (char)MIN(size, sizeof(name));
	event_set_text(event, rule, (const char *)&name, sizeof(name));
}

static inline bool ends_at(struct matcher *matcher, const struct step *step, const char *start,
			   const char *at)
{
	if (!literal_at(step + 1, at) || --matcher->tries < 0 || !match(matcher, step + 1, at))
		return false;
	if (step->rule && step->kind == STEP_NAME)
		set_name(matcher->event, step->rule, start, at - start);
	else if (step->rule)
		event_set_text(matcher->event, step->rule, start, at - start);
	return true;
}

/*
 * A name may imitate what follows it, so the longest one that the kernel allows is tried first.
 * Names from converters can be longer still.
 */
static bool match_text(struct matcher *matcher, const struct step *step, const char *start)
{
	size_t left = matcher->end - start;
	size_t size = 0;

	if (step->kind == STEP_NAME) {
		for (int half = 8; half >= 0; half -= 8) {
			uint64_t found = bytes_equal(word_at(start + half), *step[1].literal);
			for (int bit; found; found ^= UINT64_C(1) << bit) {
				bit = 63 - __builtin_clzll(found);
				if (ends_at(matcher, step, start, start + half + bit / 8))
					return true;
			}
		}
		size = EVENT_NAME_SIZE;
	}
	for (; size <= left; size++)
		if (ends_at(matcher, step, start,
			    start + (step->kind == STEP_PATH ? left - size : size)))
			return true;
	return false;
}

static bool match(struct matcher *matcher, const struct step *step, const char *at)
{
	for (;; step++) {
		if (!literal_at(step, at) || (at += step->size) > matcher->end)
			return false;
		const char *start = at;
		uint64_t value = 0;

		if (LIKELY(step->kind == STEP_NUMBER)) {
			at = scan_number(at, &value);
		} else if (step->kind == STEP_END) {
			return true;
		} else if (step->kind == STEP_STATE) {
			at = scan_state(at, &value);
		} else if (step->kind == STEP_HEX) {
			at = scan_hex(at, &value);
		} else if (step->kind == STEP_DEVICE) {
			at = scan_device(at, &value);
		} else if (step->kind == STEP_WORD) {
			at = scan_word(at);
			event_set_text(matcher->event, step->rule, start, at - start);
			continue;
		} else {
			return match_text(matcher, step, start);
		}
		if (!at)
			return false;
		if (step->rule) {
			event_set_number(matcher->event, step->rule, value);
			event_set_element(matcher->event, step->rule, step->element, value);
		}
	}
}

/* Reads one argument's value, and gives the end of what it understood. */
static const char *parse_argument(const struct field_rule *rule, bool hex, const char *at,
				  const char *end, struct event *event)
{
	uint64_t value = 0;
	const char *after = hex ? scan_hex(at, &value) : scan_number(at, &value);

	/* Newer kernels spell out the flags of an open call, and quote a path after its address. */
	if (!after) {
		after = memchr(at, ',', end - at) ?: end;
		value = memmem(at, after - at, "O_CLOEXEC", 9) ? O_CLOEXEC : 0;
	}
	const char *quoted = scan_literal(after, " \"");
	const char *closer = quoted && quoted < end ? memrchr(quoted, '"', end - quoted) : NULL;
	if (rule && closer)
		event_set_text(event, rule, quoted, closer - quoted);
	else if (rule)
		event_set_number(event, rule, value);
	return closer ?: after;
}

/* "fd: 3, buf: 7ffe0babea5f" in hexadecimal, or the raw "fd=3 buf=0x7ffe0babea5f". */
static bool parse_arguments(const struct tracepoint *tracepoint, const char *at, const char *end,
			    struct event *event)
{
	while (at < end) {
		const char *start = at;
		char field[32] = "";
		at = scan_word(at);
		if (at == start || (*at != ':' && *at != '=')) {
			/* Newer kernels quote what is written, which may look like arguments. */
			at = (*at == '"' ? (const char *)memrchr(at, '"', end - at) : at) + 1;
			continue;
		}
		memcpy(field, start, MIN((size_t)(at - start), sizeof(field) - 1));
		at = parse_argument(tracepoint_field(tracepoint, field), *at == ':',
				    scan_blanks(at + 1), end, event);
	}
	return true;
}

bool payload_parse(struct payload_format *format, const char *at, const char *end,
		   struct event *event)
{
	if (event->type == EVENT_CALL_ENTRY && event->call != CALL_BY_NUMBER)
		return parse_arguments(&format->tracepoint, at, end, event);
	for (size_t i = 0; i < PAYLOAD_MAX_PATTERNS && format->patterns[i]; i++) {
		const struct step *pattern = format->patterns[i];
		if (!match(&(struct matcher){.end = end, .event = event, .tries = 64}, pattern, at))
			continue;
		format->patterns[i] = format->patterns[0];
		format->patterns[0] = pattern;
		return true;
	}
	return false;
}
