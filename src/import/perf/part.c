#include "import/perf/part.h"

#include <zstd.h>

#include "import/perf/guess.h"

enum {
	/*
	 * perf promises that no record is more than a round late, but a CPU that stalls in the
	 * middle of one breaks the promise. So short rounds are taken together, up to this size.
	 */
	WINDOW_BYTES = 2 << 20,
	PREFETCH_BYTES = 2048,
	RECORD_TYPE_LIMIT = 1 << 16,
};

static bool inside(struct mapping mapping, const uint8_t *at)
{
	return mapping.bytes && (uintptr_t)at - (uintptr_t)mapping.bytes <= mapping.size;
}

bool part_holds(const struct part *part, const uint8_t *at)
{
	return inside(part->file, at) || inside(part->spool.mapping, at);
}

void part_damaged(struct part *part, struct import *import, const uint8_t *at, const char *problem)
{
	if (inside(part->spool.mapping, at))
		import_damaged(import, part->path, part->spooled_from,
			       "%s, %td bytes into the unpacked records", problem,
			       at - part->spool.mapping.bytes);
	else
		import_damaged(import, part->path, at - part->file.bytes, "%s", problem);
	part->damaged = part->ended = true;
}

/* Takes the bytes that follow some of perf's own records, outside their size. */
static struct cursor take_payload(struct cursor *in, struct record record, bool swap)
{
	struct cursor body = record_body(&record);
	unsigned size = record.type == RECORD_TRACING_DATA ? 4 : 8;

	if (record.type != RECORD_TRACING_DATA && record.type != RECORD_AUXTRACE)
		return take_part(in, 0);
	return take_part(in, take_number(&body, size, swap));
}

static bool is_compressed(const struct record *record)
{
	return record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2;
}

/* Moves whole records to the spool. One can be split over two compressed ones. */
static int spool_whole_records(struct spool *spool, struct buffer *unpacked, bool swap)
{
	struct cursor in = cursor_over(unpacked->bytes.items, unpacked->bytes.count);
	struct record record;

	while (record_take(&in, swap, &record))
		continue;
	TRY(spool_put(spool, unpacked->bytes.items, in.at - unpacked->bytes.items));
	unpacked->bytes.count = cursor_left(&in);
	memmove(unpacked->bytes.items, in.at, cursor_left(&in));
	return unpacked->bytes.count > UINT16_MAX ? -EBADMSG : 0;
}

static void decompressor_free(ZSTD_DCtx **zstd)
{
	ZSTD_freeDCtx(*zstd);
}

/* All of a file's compressed records are one zstd stream. */
static int spool_compressed(struct spool *spool, ZSTD_DCtx *zstd, struct buffer *unpacked,
			    struct record record, bool swap)
{
	struct cursor body = record_body(&record);
	struct cursor packed =
		record.type == RECORD_COMPRESSED2 ? take_counted(&body, 8, swap) : body;
	ZSTD_inBuffer in = {.src = packed.at, .size = cursor_left(&packed)};
	ZSTD_outBuffer out = {.size = ZSTD_DStreamOutSize()};

	do {
		out.dst = buffer_room(unpacked, out.size);
		out.pos = 0;
		if (!out.dst)
			return -ENOMEM;
		if (packed.failed || ZSTD_isError(ZSTD_decompressStream(zstd, &out, &in)))
			return -EBADMSG;
		unpacked->bytes.count += out.pos;
		TRY(spool_allow(spool, out.pos));
		TRY(spool_whole_records(spool, unpacked, swap));
	} while (in.pos < in.size || out.pos == out.size);
	return 0;
}

/*
 * Two rounds of a large machine's records do not fit in memory, so all that is left is unpacked to
 * a temporary file, and read from there like any other.
 */
static int unpack_rest(struct part *part, const struct session *session, struct error *err)
{
	CLEANUP(decompressor_free) ZSTD_DCtx *zstd = ZSTD_createDCtx();
	CLEANUP(buffer_free) struct buffer unpacked = {0};
	struct cursor in = part->span.records;
	const uint8_t *at = in.at;
	struct record record;

	if (!zstd)
		return error_memory(err);
	spool_init(&part->spool, cursor_left(&in));
	int rc = 0;
	for (; record_take(&in, session->swap, &record); at = in.at) {
		if (take_payload(&in, record, session->swap).failed)
			break;
		rc = is_compressed(&record) ? spool_compressed(&part->spool, zstd, &unpacked,
							       record, session->swap)
					    : spool_put(&part->spool, at, in.at - at);
		if (rc < 0)
			break;
	}
	TRY(spool_finish(&part->spool, rc == -EBADMSG ? 0 : rc, err));

	if (at != in.end || unpacked.bytes.count || part->span.cut_short)
		part_damaged(part, session->import, at,
			     rc < 0 ? "a compressed record is damaged"
				    : part->span.cut_short ?: "a record is damaged or cut short");
	part->ended = false;
	part->spooled_from = part->span.records.at - part->file.bytes;
	session->import->total += part->spool.mapping.size - cursor_left(&part->span.records);
	part->span = (struct record_span){
		.records = cursor_over(part->spool.mapping.bytes, part->spool.mapping.size)};
	return 0;
}

/* Takes one of perf's own records, which `part` has just passed. */
static int read_own_record(struct part *part, struct session *session, struct record record)
{
	struct cursor payload = take_payload(&part->span.records, record, session->swap);

	if (payload.failed || record.type >= RECORD_TYPE_LIMIT || is_compressed(&record))
		return -EBADMSG;
	if (record.type == RECORD_ATTR)
		return session_read_attr(session, record_body(&record));
	if (record.type == RECORD_FEATURE)
		return session_read_feature(session, record_body(&record));
	return record.type == RECORD_TRACING_DATA ? session_read_tracing(session, payload) : 0;
}

/* Notes what a timed record reveals about the recording. */
static inline int preview(struct meaning *meaning, const struct record *record)
{
	const struct session *session = meaning->session;

	if (UNLIKELY(!session->has_formats) && record->type == PERF_RECORD_SAMPLE &&
	    record->attr->is_tracepoint)
		guess_observe(&record->attr->likeness, record_raw(record, session->swap),
			      record->cpu, session->swap);
	return meaning_preview(meaning, record);
}

/*
 * Takes the kernel's records for as long as their times do not step back. Gives -EBADMSG at a
 * damaged one, having added those before it.
 */
static int scan_run(struct part *part, struct meaning *meaning, struct order *order)
{
	const struct session *session = meaning->session;
	struct cursor in = part->span.records;
	const uint8_t *start = in.at, *at = start;
	struct run run = {0};
	int64_t last_ns = 0;
	int rc = 0;

	for (struct record record; at - start < WINDOW_BYTES; at = in.at) {
		__builtin_prefetch((const void *)((uintptr_t)at + PREFETCH_BYTES));
		if (!record_take(&in, session->swap, &record) || record.type >= RECORD_ATTR)
			break;
		if (!record_matters(record.type))
			continue;
		if (!record_stamp(session, &record)) {
			rc = -EBADMSG;
			break;
		}
		if (UNLIKELY(!record.time_ns)) {
			/* The threads that perf found at its start go ahead of all else. */
			if (record.type == PERF_RECORD_COMM || record.type == PERF_RECORD_FORK)
				TRY(order_add(order, (struct run){.at = at, .end = in.at}));
			continue;
		}
		if (record.time_ns < last_ns)
			break;
		if (!run.at)
			run = (struct run){.time_ns = record.time_ns, .at = at};
		last_ns = record.time_ns;
		TRY(preview(meaning, &record));
	}
	run.end = part->span.records.at = at;
	part->latest_ns = MAX(part->latest_ns, last_ns);
	if (run.at)
		TRY(order_add(order, run));
	return rc;
}

int part_scan(struct part *part, size_t most_runs, struct meaning *meaning, struct order *order,
	      struct error *err)
{
	struct session *session = meaning->session;
	struct cursor *in = &part->span.records;
	int64_t earlier_ns = part->latest_ns;
	size_t runs_before = order->heap.count, scanned = 0;

	for (bool window_full = false; !window_full;) {
		const uint8_t *at = in->at;
		struct cursor after = *in;
		struct record record;
		int rc;

		if (!record_take(&after, session->swap, &record)) {
			part->ended = true;
			if (cursor_left(in) || part->span.cut_short)
				part_damaged(part, session->import, at,
					     part->span.cut_short
						     ?: "a record is damaged or cut short");
			return 0;
		}
		if (is_compressed(&record) && !part->spool.mapping.bytes) {
			TRY(unpack_rest(part, session, err));
			continue;
		}
		if (record.type < RECORD_ATTR) {
			if (!session->bound)
				session_bind(session);
			rc = scan_run(part, meaning, order);
		} else {
			*in = after;
			rc = read_own_record(part, session, record);
		}

		if (rc == -EBADMSG) {
			part_damaged(part, session->import, record.type < RECORD_ATTR ? in->at : at,
				     "a record is damaged or cut short");
			return 0;
		}
		if (rc == -E2BIG)
			return error_set(err, rc, "it has more than %d events or %d ids",
					 SESSION_MAX_ATTRS, SESSION_MAX_IDS);
		if (rc < 0)
			return error_memory(err);
		scanned += in->at - at;
		session->import->done += in->at - at;
		window_full = (record.type == RECORD_FINISHED_ROUND && scanned >= WINDOW_BYTES) ||
			      order->heap.count - runs_before >= most_runs;
	}
	part->settled_ns = earlier_ns;
	return 0;
}
