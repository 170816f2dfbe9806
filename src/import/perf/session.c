/* The layouts are those of perf.data-file-format.txt and perf_event_open(2). */
#include "import/perf/session.h"

#include <inttypes.h>

enum {
	PIPE_HEADER_SIZE = 16,
	FILE_HEADER_SIZE = 104,
	FEATURE_BITS = 256,
	SECTION_SIZE = 16,
	SAMPLE_ID_ALL_BIT = 18,
};

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_HOSTNAME = 3,
	FEATURE_RELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_CLOCK_DATA = 29,
};

bool session_probe(const uint8_t *head, size_t size)
{
	return size >= 8 && (!memcmp(head, "PERFILE2", 8) || !memcmp(head, "2ELIFREP", 8) ||
			     !memcmp(head, "PERFFILE", 8));
}

/* Each field in `order`, which ends with 0, takes 8 bytes if the sample type has it. */
static struct stamp_layout lay_out(uint64_t sample_type, const uint64_t *order)
{
	struct stamp_layout layout = {.id_at = -1, .tid_at = -1, .time_at = -1, .cpu_at = -1};

	for (; *order; order++) {
		if (!(sample_type & *order))
			continue;
		if (*order == PERF_SAMPLE_IDENTIFIER ||
		    (*order == PERF_SAMPLE_ID && !(sample_type & PERF_SAMPLE_IDENTIFIER)))
			layout.id_at = layout.size;
		else if (*order == PERF_SAMPLE_TID)
			layout.tid_at = layout.size;
		else if (*order == PERF_SAMPLE_TIME)
			layout.time_at = layout.size;
		else if (*order == PERF_SAMPLE_CPU)
			layout.cpu_at = layout.size;
		layout.size += 8;
	}
	return layout;
}

/* Reads only the part that every version has, so an attr may be of any size. */
static int add_attr(struct session *session, struct cursor in, struct cursor ids)
{
	static const uint64_t head_order[] = {
		PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP,
		PERF_SAMPLE_TID,	PERF_SAMPLE_TIME,
		PERF_SAMPLE_ADDR,	PERF_SAMPLE_ID,
		PERF_SAMPLE_STREAM_ID,	PERF_SAMPLE_CPU,
		PERF_SAMPLE_PERIOD,	0,
	};
	static const uint64_t trailer_order[] = {
		PERF_SAMPLE_TID,
		PERF_SAMPLE_TIME,
		PERF_SAMPLE_ID,
		PERF_SAMPLE_STREAM_ID,
		PERF_SAMPLE_CPU,
		PERF_SAMPLE_IDENTIFIER,
		0,
	};
	bool swap = session->swap;
	struct attr attr = {0};

	uint32_t type = take_number(&in, 4, swap);
	cursor_take(&in, 4); /* Its size. */
	attr.config = take_number(&in, 8, swap);
	cursor_take(&in, 8); /* The sampling period. */
	attr.sample_type = take_number(&in, 8, swap);
	attr.read_format = take_number(&in, 8, swap);
	uint64_t flags = take_number(&in, 8, swap);
	if (in.failed || ids.failed)
		return -EBADMSG;
	if (session->attrs.count == SESSION_MAX_ATTRS ||
	    session->attr_by_id.count + cursor_left(&ids) / 8 > SESSION_MAX_IDS)
		return -E2BIG;

	/* Big-endian compilers fill bit fields from the top. */
	bool id_all =
		flags >> (swap != HOST_IS_BIG_ENDIAN ? 63 - SAMPLE_ID_ALL_BIT : SAMPLE_ID_ALL_BIT) &
		1;
	attr.head = lay_out(attr.sample_type, head_order);
	attr.trailer = lay_out(id_all ? attr.sample_type : 0, trailer_order);
	attr.is_tracepoint = type == PERF_TYPE_TRACEPOINT && (attr.sample_type & PERF_SAMPLE_RAW) &&
			     attr.head.time_at >= 0 && attr.head.cpu_at >= 0;
	size_t time_reach =
		attr.head.time_at < 0 || attr.head.cpu_at < 0 ? 0 : attr.head.time_at + 8;
	session->time_reach =
		!session->attrs.count || session->time_reach == time_reach ? time_reach : 0;
	TRY(vector_push(&session->attrs, attr));
	session->bound = false;
	while (cursor_left(&ids) >= 8) {
		uint64_t id = take_number(&ids, 8, swap);
		if (map_get(&session->attr_by_id, id))
			return -EBADMSG;
		if (!session->attr_by_id.count)
			session->least_near_id = id - SESSION_NEAR_IDS / 4;
		if (id - session->least_near_id < SESSION_NEAR_IDS)
			session->attr_by_near_id[id - session->least_near_id] =
				session->attrs.count;
		TRY(map_put(&session->attr_by_id, id, session->attrs.count));
	}
	return 0;
}

int session_read_attr(struct session *session, struct cursor in)
{
	if (cursor_left(&in) < PERF_ATTR_SIZE_VER0)
		return -EBADMSG;
	struct cursor attr = take_part(&in, load_u32(in.at + 4, session->swap));
	return add_attr(session, attr, in);
}

int session_read_tracing(struct session *session, struct cursor in)
{
	if (session->has_formats)
		return 0;
	session->has_formats = true;
	session->bound = false;
	TRY(preamble_read_start(&session->tracing, &in));
	return preamble_read_rest(&session->tracing, &in);
}

static int read_feature(struct session *session, uint64_t feature, struct cursor in)
{
	struct trace_facts *facts = &session->import->facts;
	bool swap = session->swap;

	switch (feature) {
	case FEATURE_TRACING_DATA:
		return session_read_tracing(session, in);
	case FEATURE_HOSTNAME:
		copy_text(facts->host, sizeof(facts->host), take_counted(&in, 4, swap));
		break;
	case FEATURE_RELEASE:
		copy_text(facts->release, sizeof(facts->release), take_counted(&in, 4, swap));
		break;
	case FEATURE_ARCH:
		copy_text(facts->machine, sizeof(facts->machine), take_counted(&in, 4, swap));
		break;
	case FEATURE_DIR_FORMAT:
		session->in_folder = true;
		break;
	case FEATURE_CLOCK_DATA: {
		cursor_take(&in, 8); /* The version, and which clock. */
		uint64_t wall_ns = take_number(&in, 8, swap);
		uint64_t own_ns = take_number(&in, 8, swap);
		if (in.failed || wall_ns > TIME_LIMIT_NS || own_ns > TIME_LIMIT_NS)
			return -EBADMSG;
		facts->has_wall_clock = true;
		facts->wall_offset_ns = (int64_t)wall_ns - (int64_t)own_ns;
		break;
	}
	}
	return in.failed ? -EBADMSG : 0;
}

int session_read_feature(struct session *session, struct cursor in)
{
	uint64_t feature = take_number(&in, 8, session->swap);

	return read_feature(session, feature, in);
}

void session_bind(struct session *session)
{
	bool taken[FORMAT_MAX_KNOWN] = {0};

	VECTOR_EACH(attr, &session->attrs) {
		const struct raw_format *format =
			raw_formats_find(&session->tracing.formats, attr->config);
		/* A tracepoint that was named twice has each of its samples twice. */
		if (!attr->is_tracepoint || !format || taken[format->index])
			continue;
		taken[format->index] = true;
		attr->format = format;
		session->import->facts.enabled |= 1U << format->blank.type;
	}
	session->bound = true;
}

/* Takes an offset and a size, and gives that part of the file. */
static struct cursor take_section(const struct session *session, struct mapping file,
				  struct cursor *in)
{
	struct cursor whole = cursor_over(file.bytes, file.size);

	cursor_take(&whole, take_number(in, 8, session->swap));
	struct cursor section = take_part(&whole, take_number(in, 8, session->swap));
	section.failed |= in->failed || whole.failed;
	return section;
}

static int read_attrs(struct session *session, struct mapping file, struct cursor table,
		      uint64_t entry_size)
{
	if (table.failed || entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE)
		return -EBADMSG;
	while (cursor_left(&table)) {
		struct cursor attr = take_part(&table, entry_size - SECTION_SIZE);
		TRY(add_attr(session, attr, take_section(session, file, &table)));
	}
	return 0;
}

/* The bitmap is an array of the recorder's longs. */
static bool has_feature(const uint8_t *bitmap, unsigned long_size, bool swap, unsigned feature)
{
	unsigned bits = 8 * long_size;

	return load_number(bitmap + feature / bits * long_size, long_size, swap) >> feature % bits &
	       1;
}

static int read_features(struct session *session, const char *path, struct mapping file,
			 const uint8_t *bitmap, struct cursor table)
{
	/* The host's name is always there, which tells the size of a long. */
	unsigned long_size = has_feature(bitmap, 8, session->swap, FEATURE_HOSTNAME) ? 8 : 4;

	for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
		if (!has_feature(bitmap, long_size, session->swap, feature))
			continue;
		const uint8_t *entry = table.at;
		struct cursor section = take_section(session, file, &table);
		int rc = section.failed ? -EBADMSG : read_feature(session, feature, section);
		if (rc == -EBADMSG) {
			import_damaged(session->import, path,
				       (section.failed ? entry : section.at) - file.bytes,
				       "the description of the recording is damaged or cut short");
			return 0;
		}
		TRY(rc);
	}
	return 0;
}

int session_open(struct session *session, const char *path, struct mapping file,
		 struct record_span *out, struct error *err)
{
	struct cursor in = cursor_over(file.bytes, file.size);

	cursor_take(&in, 8);
	uint64_t header_size = take_number(&in, 8, false);
	session->swap = header_size > UINT32_MAX;
	if (session->swap)
		header_size = __builtin_bswap64(header_size);
	if (header_size == PIPE_HEADER_SIZE) {
		*out = (struct record_span){.records = in};
		return 0;
	}

	uint64_t entry_size = take_number(&in, 8, session->swap);
	struct cursor attrs = take_section(session, file, &in);
	uint64_t data_offset = take_number(&in, 8, session->swap);
	uint64_t data_size = take_number(&in, 8, session->swap);
	cursor_take(&in, SECTION_SIZE); /* The names of events, which only old files have. */
	const uint8_t *bitmap = cursor_take(&in, FEATURE_BITS / 8);
	struct cursor rest = cursor_over(file.bytes, file.size);
	if (in.failed || header_size < FILE_HEADER_SIZE || !cursor_take(&rest, data_offset))
		return error_set(err, -EBADMSG, "offset 0: the header is damaged or cut short");

	int rc = read_attrs(session, file, attrs, entry_size);
	if (rc == -ENOMEM)
		return error_memory(err);
	if (rc == -E2BIG)
		return error_set(err, rc, "offset %td: more than %d events or %d ids",
				 attrs.at - file.bytes, SESSION_MAX_ATTRS, SESSION_MAX_IDS);
	if (rc < 0)
		return error_set(err, rc, "offset %td: the table of events is damaged",
				 attrs.at - file.bytes);

	*out = (struct record_span){.records = rest};
	if (data_size == 0) {
		out->cut_short = "perf was stopped before it had described its tracepoints";
	} else if (data_size > cursor_left(&rest)) {
		out->cut_short =
			"the file is cut short, and lacks the description of its tracepoints";
	} else {
		out->records = take_part(&rest, data_size);
		if (read_features(session, path, file, bitmap, rest) < 0)
			return error_memory(err);
	}
	return 0;
}

void session_free(struct session *session)
{
	vector_free(&session->attrs);
	map_free(&session->attr_by_id);
	raw_formats_free(&session->tracing.formats);
}
