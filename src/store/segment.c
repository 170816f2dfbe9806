#include "store/segment.h"

#include "store/checksum.h"

_Static_assert(sizeof(struct segment_footer) >= COLUMN_PADDING, "the footer pads every block");

int segment_block(const struct segment *segment, const struct block_ref *block, struct cursor *out,
		  struct error *err)
{
	size_t limit = segment->size - sizeof(struct segment_footer);

	if (block->offset > limit || block->size > limit - block->offset ||
	    !checksum_matches(segment->bytes + block->offset, block->size, block->checksum))
		return segment_damage(block, err);
	*out = cursor_over(segment->bytes + block->offset, block->size);
	return 0;
}

static void take_struct(struct cursor *in, void *out, size_t size)
{
	const uint8_t *bytes = cursor_take(in, size);

	if (bytes)
		memcpy(out, bytes, size);
	else
		memset(out, 0, size);
}

static int load_schema(struct segment *segment, const struct block_ref *block,
		       struct schema_cache *cache, struct error *err)
{
	struct cursor in;

	TRY(segment_block(segment, block, &in, err));
	int64_t index = intern_add(&cache->packed, in.at, block->size);
	if (index < 0 || vector_extend(&cache->schemas, index + 1) < 0)
		return error_memory(err);
	if (!cache->schemas.items[index]) {
		CLEANUP(mem_free) struct schema *schema = malloc(sizeof(*schema));
		if (!schema)
			return error_memory(err);
		in = cursor_over(cache->packed.list.items[index].bytes, block->size);
		schema_unpack(&in, schema);
		if (in.failed)
			return segment_damage(block, err);
		cache->schemas.items[index] = TAKE(schema);
	}
	segment->schema = cache->schemas.items[index];
	return 0;
}

static int unpack_directory(struct segment *segment, struct cursor *in, struct block_ref *schema)
{
	TRY(manifest_unpack(in, &segment->manifest));
	segment->span.start_ns = unzigzag(cursor_below(in, zigzag(TIME_LIMIT_NS) + 1));
	segment->span.end_ns = unzigzag(cursor_below(in, zigzag(TIME_LIMIT_NS) + 1));
	segment->covered_ns = (int64_t)cursor_below(in, MAX(span_length(segment->span), 0) + 1);

	for (uint64_t metric; (metric = cursor_below(in, SCHEMA_MAX_METRICS + 1));) {
		struct tree_root root = {.metric = metric - 1};
		take_struct(in, &root.node, sizeof(root.node));
		TRY(vector_push(&segment->roots, root));
	}
	take_struct(in, schema, sizeof(*schema));
	take_struct(in, &segment->strings_block, sizeof(segment->strings_block));
	for (uint64_t tables = cursor_below(in, TABLE_ID_LIMIT); tables; tables--) {
		struct table_ref ref = {.id = cursor_below(in, TABLE_ID_LIMIT)};
		take_struct(in, &ref.block, sizeof(ref.block));
		TRY(vector_push(&segment->table_refs, ref));
	}
	return 0;
}

int segment_load(struct segment *segment, struct schema_cache *cache, struct error *err)
{
	struct segment_footer footer = {0};
	struct block_ref schema;
	struct cursor in;

	TRY(file_header_check(segment->bytes, segment->size, SEGMENT_MAGIC, err));
	if (segment->size >= sizeof(struct file_header) + sizeof(footer))
		memcpy(&footer, segment->bytes + segment->size - sizeof(footer), sizeof(footer));
	if (memcmp(footer.magic, SEGMENT_MAGIC, sizeof(footer.magic)) != 0 ||
	    footer.directory.count)
		return error_set(err, -EBADMSG, "cut short or damaged at offset %zu",
				 segment->size);

	TRY(segment_block(segment, &footer.directory, &in, err));
	if (unpack_directory(segment, &in, &schema) < 0)
		return error_memory(err);
	if (in.failed)
		return segment_damage(&footer.directory, err);
	return load_schema(segment, &schema, cache, err);
}

void segment_drop(struct segment **pointer)
{
	struct segment *segment = TAKE(*pointer);

	if (!segment)
		return;
	file_unmap(&segment->file);
	buffer_free(&segment->replayed);
	manifest_free(&segment->manifest);
	vector_free(&segment->roots);
	vector_free(&segment->table_refs);
	tables_free(&segment->tables);
	free(segment);
}

void schema_cache_free(struct schema_cache *cache)
{
	VECTOR_EACH(schema, &cache->schemas)
		free(*schema);
	vector_free(&cache->schemas);
	intern_free(&cache->packed);
}

static struct table_ref *find_table(const struct segment *segment, unsigned id)
{
	VECTOR_EACH(ref, &segment->table_refs)
		if (ref->id == id)
			return ref;
	return NULL;
}

static bool column_below(const struct table *table, unsigned column, uint64_t limit)
{
	bool below = true;

	for (size_t row = 0; row < table->rows; row++)
		below &= table_at(table, column, row) < limit;
	return below;
}

static bool names_resources(const struct segment *segment, const struct table *table,
			    unsigned column, unsigned kind)
{
	const struct table_ref *resources = find_table(segment, kind);

	if (kind == KIND_HOST)
		return column_below(table, column, RESOURCE_NOBODY + 1);
	return column_below(table, column,
			    RESOURCE_FIRST + (resources ? resources->block.count : 0));
}

static bool table_valid(const struct segment *segment, const struct table *table)
{
	bool valid = true;

	if (table->id >= SCHEMA_MAX_KINDS)
		return names_resources(segment, table, TUPLE_FROM,
				       table->id / SCHEMA_MAX_KINDS - 1) &&
		       names_resources(segment, table, TUPLE_TO, table->id % SCHEMA_MAX_KINDS);
	if (table->id == TABLE_COVERS) {
		int64_t reached_ns = segment->span.start_ns;
		for (size_t row = 0; row < table->rows; row++) {
			struct span cover = cover_at(table, row);
			valid &= cover.start_ns >= reached_ns && !span_empty(cover);
			reached_ns = cover.end_ns;
		}
		return valid && reached_ns == segment->span.end_ns;
	}
	for (unsigned text = 0; text < RESOURCE_MAX_TEXTS; text++)
		valid &= column_below(table, RESOURCE_TEXT + text,
				      segment->strings_block.size + 1ULL);
	return valid && names_resources(segment, table, RESOURCE_PARENT,
					segment->schema->kinds[table->id].parent);
}

static int load_strings(struct segment *segment, struct error *err)
{
	struct cursor in;

	TRY(segment_block(segment, &segment->strings_block, &in, err));
	if (cursor_left(&in) && in.end[-1])
		return segment_damage(&segment->strings_block, err);
	segment->strings = (const char *)in.at;
	return 0;
}

int segment_table(struct segment *segment, unsigned id, const struct table **out, struct error *err)
{
	static const struct table empty;
	struct table_ref *ref = find_table(segment, id);
	struct cursor in;

	*out = ref ? ref->table : &empty;
	if (*out)
		return 0;
	if (id != TABLE_COVERS && id < SCHEMA_MAX_KINDS && !segment->strings)
		TRY(load_strings(segment, err));
	TRY(segment_block(segment, &ref->block, &in, err));
	struct table *table = tables_get(&segment->tables, id);
	if (table)
		table->rows = 0;
	if (!table || table_unpack(&in, table, ref->block.count) < 0)
		return error_memory(err);
	if (in.failed || !table_valid(segment, table))
		return segment_damage(&ref->block, err);
	*out = ref->table = table;
	return 0;
}

const struct node *segment_root(const struct segment *segment, unsigned metric)
{
	VECTOR_EACH(root, &segment->roots)
		if (root->metric == metric)
			return &root->node;
	return NULL;
}

int segment_find_metric(const struct segment *segment, const char *name)
{
	int metric = schema_find_metric(segment->schema, name);

	return metric >= 0 && segment->manifest.declared[metric] ? metric : -1;
}

size_t covers_search(const struct table *covers, unsigned column, int64_t time_ns)
{
	size_t low = 0, high = covers->rows;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if ((int64_t)table_at(covers, column, middle) < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
