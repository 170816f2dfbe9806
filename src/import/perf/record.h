/* Takes the kernel's records apart. These run twice for every sample, so they are inline. */
#pragma once

#include "import/perf/session.h"

struct record {
	uint32_t type;
	uint16_t misc;
	/* Once it is stamped, without its head or trailer. A cursor here would be slower to copy.
	 */
	const uint8_t *body;
	size_t size;
	struct attr *attr;
	const struct stamp_layout *layout;
	const uint8_t *stamp;
	int64_t time_ns; /* 0 unless it has both a time and a CPU. */
	uint32_t cpu;
};

/* False if no whole record comes next, in which case nothing is taken. */
static inline bool record_take(struct cursor *in, bool swap, struct record *record)
{
	if (UNLIKELY(cursor_left(in) < RECORD_HEADER_SIZE))
		return false;
	size_t size = load_u16(in->at + 6, swap);
	if (UNLIKELY(size < RECORD_HEADER_SIZE || size > cursor_left(in)))
		return false;
	record->type = load_u32(in->at, swap);
	record->misc = load_u16(in->at + 4, swap);
	record->body = in->at + RECORD_HEADER_SIZE;
	record->size = size - RECORD_HEADER_SIZE;
	in->at += size;
	return true;
}

static inline struct cursor record_body(const struct record *record)
{
	return cursor_over(record->body, record->size);
}

static inline bool record_matters(uint32_t type)
{
	return LIKELY(type == PERF_RECORD_SAMPLE) || type == PERF_RECORD_LOST ||
	       type == PERF_RECORD_COMM || type == PERF_RECORD_EXIT || type == PERF_RECORD_FORK ||
	       type == PERF_RECORD_SWITCH_CPU_WIDE;
}

/* NULL if there is none. The records that perf makes up have an id of 0. */
static inline struct attr *attr_with_id(const struct session *session, uint64_t id)
{
	uint64_t near = id - session->least_near_id;
	uint64_t number = LIKELY(near < SESSION_NEAR_IDS) ? session->attr_by_near_id[near]
							  : map_get(&session->attr_by_id, id);

	if (LIKELY(number))
		return &session->attrs.items[number - 1];
	return id == 0 || session->attrs.count == 1 ? session->attrs.items : NULL;
}

/* perf makes sure that the id has the same place in the records of all attrs. */
static inline bool take_stamp(const struct session *session, struct record *record, bool sample)
{
	struct attr *attr = session->attrs.items;
	size_t size = record->size;

	if (UNLIKELY(!attr))
		return false;
	const struct stamp_layout *layout = sample ? &attr->head : &attr->trailer;
	if (LIKELY(layout->id_at >= 0)) {
		size_t reach = sample ? layout->id_at + 8 : layout->size - layout->id_at;
		if (UNLIKELY(reach > size))
			return false;
		const uint8_t *id = record->body + (sample ? reach - 8 : size - reach);
		if (UNLIKELY(!(attr = attr_with_id(session, load_u64(id, session->swap)))))
			return false;
		layout = sample ? &attr->head : &attr->trailer;
	}
	if (UNLIKELY((size_t)layout->size > size))
		return false;
	record->attr = attr;
	record->layout = layout;
	record->stamp = record->body + (sample ? 0 : size - layout->size);
	record->body += sample ? layout->size : 0;
	record->size -= layout->size;
	return true;
}

/* Finds the attr, time and CPU of a record that matters. False if it is damaged. */
static inline bool record_stamp(const struct session *session, struct record *record)
{
	/* Two calls, so that each is compiled for its case. */
	if (LIKELY(record->type == PERF_RECORD_SAMPLE) ? !take_stamp(session, record, true)
						       : !take_stamp(session, record, false))
		return false;

	const struct stamp_layout *layout = record->layout;
	record->time_ns = record->cpu = 0;
	if (UNLIKELY((layout->time_at | layout->cpu_at) < 0))
		return true;
	uint64_t time_ns = load_u64(record->stamp + layout->time_at, session->swap);
	uint32_t cpu = load_u32(record->stamp + layout->cpu_at, session->swap);
	if (UNLIKELY(time_ns > TIME_LIMIT_NS || cpu >= EVENT_MAX_CPUS))
		return time_ns == UINT64_MAX || cpu == UINT32_MAX;
	record->time_ns = time_ns;
	record->cpu = cpu;
	return true;
}

/* A sample's time where it can be had without its attr, or else 0. */
static inline int64_t record_quick_time(const struct session *session, const struct record *record)
{
	if (UNLIKELY(record->type != PERF_RECORD_SAMPLE || session->time_reach - 1 >= record->size))
		return 0;
	uint64_t time_ns = load_u64(record->body + session->time_reach - 8, session->swap);
	return LIKELY(time_ns <= TIME_LIMIT_NS) ? time_ns : 0;
}

/* The running thread and its process, as perf's own PID namespace numbers them; or unknown. */
static inline int32_t record_tid(const struct record *record, bool swap)
{
	int at = record->layout->tid_at;

	return at < 0 ? EVENT_UNKNOWN : (int32_t)load_u32(record->stamp + at + 4, swap);
}

static inline int32_t record_pid(const struct record *record, bool swap)
{
	int at = record->layout->tid_at;

	return at < 0 ? EVENT_UNKNOWN : (int32_t)load_u32(record->stamp + at, swap);
}

static inline void skip_words(struct cursor *in, uint64_t count, uint64_t words_each)
{
	cursor_take(in, MIN(count, UINT16_MAX) * words_each * 8);
}

/* The tracepoint's own record, from a sample of one. It has failed if the sample is damaged. */
static inline struct cursor record_raw(const struct record *record, bool swap)
{
	enum {
		FORMAT_LOST = 1 << 4 /* Missing from the headers of Linux before 6.0. */
	};
	struct cursor in = record_body(record);
	uint64_t format = record->attr->read_format;

	if (UNLIKELY(record->attr->sample_type & PERF_SAMPLE_READ)) {
		uint64_t members = format & PERF_FORMAT_GROUP ? take_number(&in, 8, swap) : 1;
		skip_words(&in, 1,
			   !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
				   !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING));
		skip_words(&in, members,
			   1 + !!(format & PERF_FORMAT_ID) + !!(format & FORMAT_LOST));
	}
	if (record->attr->sample_type & PERF_SAMPLE_CALLCHAIN)
		skip_words(&in, take_number(&in, 8, swap), 1);
	return take_counted(&in, 4, swap);
}
