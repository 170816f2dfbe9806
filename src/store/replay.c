/* Reading a running log, sealing one and recovering one after a crash are all this replay. */
#include "store/checksum.h"
#include "store/log.h"

/* Held levels are cut this often, so that none spans many nodes of the tree. */
enum { LONGEST_HOLD_TICKS = 256 };

struct player {
	struct schema schema;
	struct manifest manifest;
	struct builder builder;
	VECTOR(struct held_level) held[SCHEMA_MAX_METRICS];
	VECTOR(struct span) ticks; /* Frame n is ticks[n - 1]. */
	struct leaf leaf;
	struct row rows[LEAF_MAX_ROWS];
};

static void player_drop(struct player **pointer)
{
	struct player *player = *pointer;

	if (!player)
		return;
	for (unsigned metric = 0; metric < SCHEMA_MAX_METRICS; metric++)
		vector_free(&player->held[metric]);
	vector_free(&player->ticks);
	builder_free(&player->builder);
	manifest_free(&player->manifest);
	free(player);
}

/* Writes the row for a level that was held from its own frame through `last`. */
static int write_hold(struct player *player, unsigned metric, size_t tuple, size_t last,
		      struct error *err)
{
	struct held_level held = player->held[metric].items[tuple];

	if (!held.frame || held.frame > last)
		return 0;
	int64_t start_ns = player->ticks.items[held.frame - 1].start_ns;
	struct row row = {tuple, start_ns, player->ticks.items[last - 1].end_ns - start_ns,
			  held.level};
	return builder_write(&player->builder, metric, &row, 1, err);
}

static int cut_holds(struct player *player, struct error *err)
{
	for (unsigned metric = 0; metric < player->schema.metric_count; metric++) {
		for (size_t tuple = 0; tuple < player->held[metric].count; tuple++) {
			TRY(write_hold(player, metric, tuple, player->ticks.count, err));
			if (player->held[metric].items[tuple].frame)
				player->held[metric].items[tuple].frame = player->ticks.count + 1;
		}
	}
	return 0;
}

static int change_holds(struct player *player, unsigned metric, size_t count, struct error *err)
{
	for (const struct row *row = player->rows; row < player->rows + count; row++) {
		if (vector_extend(&player->held[metric], row->tuple + 1) < 0)
			return error_memory(err);
		TRY(write_hold(player, metric, row->tuple, player->ticks.count - 1, err));
		player->held[metric].items[row->tuple] =
			(struct held_level){.level = (int64_t)row->value,
					    .frame = row->extent ? player->ticks.count : 0};
	}
	return 0;
}

static int play_rows(struct player *player, enum frame_section section, struct cursor *in,
		     struct error *err)
{
	unsigned metric = cursor_below(in, player->schema.metric_count);
	size_t count = cursor_below(in, LEAF_MAX_ROWS + 1);
	if (in->failed)
		return 0;

	const struct metric_def *def = &player->schema.metrics[metric];
	const struct table *tuples =
		tables_find(&player->builder.dictionary.tables, tuple_table_id(def));
	const struct leaf *leaf = &player->leaf;
	leaf_unpack(in, def->type, player->ticks.items[player->ticks.count - 1].start_ns, count,
		    &player->leaf);
	uint64_t shift_ns = unzigzag(cursor_varint(in));
	for (size_t i = 0; i < count; i++) {
		if (!tuples || leaf->tuple[i] >= tuples->rows)
			cursor_fail(in);
		player->rows[i] = (struct row){leaf->tuple[i], (int64_t)(leaf->start[i] + shift_ns),
					       leaf->extent[i], leaf->value[i]};
	}
	if (in->failed)
		return 0;
	return section == SECTION_HOLDS
		       ? change_holds(player, metric, count, err)
		       : builder_write(&player->builder, metric, player->rows, count, err);
}

static int play_section(struct player *player, struct cursor *in, struct error *err)
{
	struct dictionary *dictionary = &player->builder.dictionary;
	uint64_t section = cursor_varint(in);

	if (section == SECTION_ROWS || section == SECTION_HOLDS)
		return play_rows(player, section, in, err);
	if (section == SECTION_MANIFEST)
		return manifest_unpack(in, &player->manifest) < 0 ? error_memory(err) : 0;

	uint64_t number = cursor_varint(in);
	if (section == SECTION_STRINGS) {
		const uint8_t *strings = cursor_take(in, number);
		if (strings)
			buffer_put(&dictionary->strings, strings, number);
		return dictionary->strings.failed ? error_memory(err) : 0;
	}
	if (section == SECTION_TABLE && number != TABLE_COVERS && number < TABLE_ID_LIMIT) {
		struct table *table = tables_get(&dictionary->tables, number);
		return table && table_unpack(in, table, cursor_varint(in)) == 0 ? 0
										: error_memory(err);
	}
	cursor_fail(in);
	return 0;
}

static int play_frame(struct player *player, struct cursor *in, struct error *err)
{
	size_t played = player->ticks.count;
	int64_t reached_ns = played ? player->ticks.items[played - 1].end_ns : -TIME_LIMIT_NS;

	if (!played)
		schema_unpack(in, &player->schema);
	struct span tick = {.start_ns = unzigzag(cursor_below(in, zigzag(TIME_LIMIT_NS)))};
	tick.end_ns = tick.start_ns + (int64_t)cursor_below(in, TIME_LIMIT_NS - tick.start_ns + 1);
	if (tick.start_ns < reached_ns)
		cursor_fail(in);

	if (tick.start_ns != reached_ns || played % LONGEST_HOLD_TICKS == 0)
		TRY(cut_holds(player, err));
	if (vector_push(&player->ticks, tick) < 0)
		return error_memory(err);
	while (cursor_left(in))
		TRY(play_section(player, in, err));
	return builder_cover(&player->builder, tick, !player->manifest.origin.resolution_ns, err);
}

/* Gives the next frame's body, or a failed cursor. The last frame may be torn, which is no damage.
 */
static struct cursor next_frame(struct cursor *log, bool *damaged)
{
	struct frame_header header = {0};
	const uint8_t *bytes = cursor_take(log, sizeof(header));

	if (bytes)
		memcpy(&header, bytes, sizeof(header));
	*damaged = bytes && header.size != ~header.inverse_size;
	if (bytes && !*damaged && (bytes = cursor_take(log, header.size))) {
		if (checksum_matches(bytes, header.size, header.checksum))
			return cursor_over(bytes, header.size);
		*damaged = cursor_left(log);
	}
	return (struct cursor){.failed = true};
}

int log_replay(const uint8_t *bytes, size_t size, struct replay *out, struct error *err)
{
	struct cursor log = cursor_over(bytes, size);

	*out = (struct replay){.log_bytes = size};
	if (!cursor_take(&log, sizeof(struct file_header)))
		return 0;
	TRY(file_header_check(bytes, size, LOG_MAGIC, err));
	CLEANUP(player_drop) struct player *player = calloc(1, sizeof(*player));
	if (!player)
		return error_memory(err);
	builder_init(&player->builder, &player->schema, -1);

	for (;; out->frames++) {
		size_t offset = log.at - bytes;
		bool damaged;
		struct cursor frame = next_frame(&log, &damaged);
		if (damaged)
			out->damage_offset = offset;
		if (frame.failed)
			break;
		TRY(play_frame(player, &frame, err));
		if (frame.failed)
			return error_set(err, -EBADMSG, "damaged at offset %zu", offset);
	}
	if (!out->frames)
		return 0;

	TRY(cut_holds(player, err));
	TRY(builder_finish(&player->builder, &player->manifest, err));
	out->segment = player->builder.output.buffer;
	player->builder.output.buffer = (struct buffer){0};
	return 0;
}
