#include "store/log.h"

#include "store/checksum.h"

int log_add(struct log *log, unsigned metric, const struct row *rows, size_t count)
{
	__auto_type waiting = &log->rows[metric];

	TRY(vector_reserve(waiting, waiting->count + count));
	memcpy(waiting->items + waiting->count, rows, count * sizeof(*rows));
	waiting->count += count;
	return 0;
}

static void pack_dictionary(struct log *log, struct buffer *out)
{
	const struct buffer *strings = &log->dictionary.strings;

	if (strings->bytes.count > log->strings_logged) {
		buffer_put_varint(out, SECTION_STRINGS);
		buffer_put_varint(out, strings->bytes.count - log->strings_logged);
		buffer_put(out, strings->bytes.items + log->strings_logged,
			   strings->bytes.count - log->strings_logged);
		log->strings_logged = strings->bytes.count;
	}
	VECTOR_EACH(item, &log->dictionary.tables.list) {
		struct table *table = *item;
		if (table->rows == table->logged)
			continue;
		buffer_put_varint(out, SECTION_TABLE);
		buffer_put_varint(out, table->id);
		buffer_put_varint(out, table->rows - table->logged);
		table_pack(out, table, table->logged);
		table->logged = table->rows;
	}
}

static void pack_rows(struct log *log, enum frame_section section, unsigned metric,
		      const struct row *rows, size_t count, int64_t tick_ns, struct buffer *out)
{
	for (size_t done = 0; done < count; done += LEAF_MAX_ROWS) {
		size_t taken = MIN(count - done, LEAF_MAX_ROWS);
		buffer_put_varint(out, section);
		buffer_put_varint(out, metric);
		buffer_put_varint(out, taken);
		struct span span = leaf_pack(out, log->schema->metrics[metric].type, rows + done,
					     NULL, taken, log->scratch);
		buffer_put_varint(out, zigzag((int64_t)((uint64_t)span.start_ns - tick_ns)));
	}
}

/*
 * Takes a gauge's whole-tick rows out, and writes only what changed. A hold has an extent of 1,
 * and lasts until another hold or a release, which has an extent of 0.
 */
static int pack_holds(struct log *log, unsigned metric, struct span tick, struct buffer *out)
{
	CLEANUP(vector_free) VECTOR(struct row) changes = {0};
	__auto_type rows = &log->rows[metric];
	__auto_type held = &log->held[metric];
	size_t kept = 0;

	VECTOR_EACH(row, rows) {
		TRY(vector_extend(held, row->tuple + 1));
		struct held_level *last = &held->items[row->tuple];
		if (row->start_ns != tick.start_ns || row->extent != (uint64_t)span_length(tick) ||
		    last->frame == log->frames) {
			rows->items[kept++] = *row;
			continue;
		}
		if (!last->frame || last->level != (int64_t)row->value)
			TRY(vector_push(&changes,
					(struct row){row->tuple, tick.start_ns, 1, row->value}));
		*last = (struct held_level){.level = (int64_t)row->value, .frame = log->frames};
	}
	rows->count = kept;

	for (size_t tuple = 0; tuple < held->count; tuple++) {
		if (held->items[tuple].frame && held->items[tuple].frame != log->frames) {
			held->items[tuple].frame = 0;
			TRY(vector_push(&changes, (struct row){tuple, tick.start_ns, 0, 0}));
		}
	}
	pack_rows(log, SECTION_HOLDS, metric, changes.items, changes.count, tick.start_ns, out);
	return 0;
}

int log_pack_frame(struct log *log, const struct manifest *manifest, struct span span,
		   struct buffer *out)
{
	struct file_header file_header = file_header_of(LOG_MAGIC);
	struct frame_header header = {0};

	log->scratch = log->scratch ?: malloc(sizeof(*log->scratch));
	if (!log->scratch)
		return -ENOMEM;
	if (++log->frames == 1)
		buffer_put(out, &file_header, sizeof(file_header));
	buffer_put(out, &header, sizeof(header));
	size_t body = out->bytes.count;

	if (log->frames == 1)
		schema_pack(out, log->schema);
	buffer_put_varint(out, zigzag(span.start_ns));
	buffer_put_varint(out, span_length(span));
	if (manifest) {
		buffer_put_varint(out, SECTION_MANIFEST);
		manifest_pack(out, manifest);
	}
	pack_dictionary(log, out);
	for (unsigned metric = 0; metric < log->schema->metric_count; metric++) {
		if (log->schema->metrics[metric].type == TYPE_GAUGE)
			TRY(pack_holds(log, metric, span, out));
		pack_rows(log, SECTION_ROWS, metric, log->rows[metric].items,
			  log->rows[metric].count, span.start_ns, out);
		log->rows[metric].count = 0;
	}
	if (out->failed || out->bytes.count - body > UINT32_MAX)
		return -ENOMEM;

	header.size = out->bytes.count - body;
	header.inverse_size = ~header.size;
	header.checksum = checksum_of(out->bytes.items + body, header.size);
	memcpy(out->bytes.items + body - sizeof(header), &header, sizeof(header));
	return 0;
}

void log_free(struct log *log)
{
	for (unsigned metric = 0; metric < SCHEMA_MAX_METRICS; metric++) {
		vector_free(&log->rows[metric]);
		vector_free(&log->held[metric]);
	}
	dictionary_free(&log->dictionary);
	free(log->scratch);
	*log = (struct log){.schema = log->schema};
}
