#include "store/builder.h"

void builder_init(struct builder *builder, const struct schema *schema, int fd)
{
	struct file_header header = file_header_of(SEGMENT_MAGIC);

	*builder = (struct builder){.schema = schema,
				    .output = {.fd = fd, .block_start = sizeof(header)}};
	buffer_put(&builder->output.buffer, &header, sizeof(header));
}

int builder_write(struct builder *builder, unsigned metric, const struct row *rows, size_t count,
		  struct error *err)
{
	if (!count)
		return 0;
	if (!builder->trees[metric]) {
		const struct metric_def *def = &builder->schema->metrics[metric];
		struct table *tuples = tables_get(&builder->dictionary.tables, tuple_table_id(def));
		builder->scratch = builder->scratch ?: malloc(sizeof(*builder->scratch));
		if (!tuples || !builder->scratch)
			return error_memory(err);
		builder->trees[metric] = tree_new(def, tuples, &builder->output, builder->scratch);
	}
	if (!builder->trees[metric])
		return error_memory(err);
	return tree_add(builder->trees[metric], rows, count, err);
}

int builder_cover(struct builder *builder, struct span span, bool exact, struct error *err)
{
	struct table *covers = tables_get(&builder->dictionary.tables, TABLE_COVERS);

	if (!covers)
		return error_memory(err);
	if (exact && covers->rows &&
	    (int64_t)table_at(covers, COVER_END, covers->rows - 1) == span.start_ns) {
		covers->columns[COVER_END].items[covers->rows - 1] = span.end_ns;
		return 0;
	}
	if (table_append(covers, (uint64_t[RESOURCE_COLUMNS]){span.start_ns, span.end_ns}) < 0)
		return error_memory(err);
	return 0;
}

/* Each of these writes blocks, and describes them in the directory. */

static int end_listed_block(struct builder *builder, size_t count, struct buffer *directory,
			    struct error *err)
{
	struct block_ref block;

	TRY(output_end_block(&builder->output, count, &block, err));
	buffer_put(directory, &block, sizeof(block));
	return 0;
}

static int write_dictionary(struct builder *builder, struct buffer *directory, struct error *err)
{
	struct dictionary *dictionary = &builder->dictionary;
	struct buffer *out = &builder->output.buffer;

	schema_pack(out, builder->schema);
	TRY(end_listed_block(builder, 0, directory, err));
	buffer_put(out, dictionary->strings.bytes.items, dictionary->strings.bytes.count);
	TRY(end_listed_block(builder, 0, directory, err));

	buffer_put_varint(directory, dictionary->tables.list.count);
	VECTOR_EACH(table, &dictionary->tables.list) {
		buffer_put_varint(directory, (*table)->id);
		table_pack(out, *table, 0);
		TRY(end_listed_block(builder, (*table)->rows, directory, err));
	}
	return 0;
}

static int write_trees(struct builder *builder, struct buffer *directory, struct error *err)
{
	for (unsigned metric = 0; metric < SCHEMA_MAX_METRICS; metric++) {
		struct node root;
		if (!builder->trees[metric])
			continue;
		TRY(tree_finish(builder->trees[metric], &root, err));
		buffer_put_varint(directory, metric + 1);
		buffer_put(directory, &root, sizeof(root));
	}
	buffer_put_varint(directory, 0);
	return 0;
}

/* Lets a reader place the segment in time without unpacking its covers. */
static void describe_covers(const struct table *covers, struct buffer *directory)
{
	struct span span = {0};
	uint64_t covered_ns = 0;

	for (size_t i = 0; covers && i < covers->rows; i++) {
		span = (struct span){(int64_t)table_at(covers, COVER_START, 0),
				     (int64_t)table_at(covers, COVER_END, i)};
		covered_ns += table_at(covers, COVER_END, i) - table_at(covers, COVER_START, i);
	}
	buffer_put_varint(directory, zigzag(span.start_ns));
	buffer_put_varint(directory, zigzag(span.end_ns));
	buffer_put_varint(directory, covered_ns);
}

int builder_finish(struct builder *builder, const struct manifest *manifest, struct error *err)
{
	CLEANUP(buffer_free) struct buffer directory = {0};
	struct segment_footer footer = {.magic = SEGMENT_MAGIC};
	struct output *output = &builder->output;

	manifest_pack(&directory, manifest);
	describe_covers(tables_find(&builder->dictionary.tables, TABLE_COVERS), &directory);
	TRY(write_trees(builder, &directory, err));
	TRY(write_dictionary(builder, &directory, err));
	if (directory.failed)
		return error_memory(err);

	buffer_put(&output->buffer, directory.bytes.items, directory.bytes.count);
	TRY(output_end_block(output, 0, &footer.directory, err));
	buffer_put(&output->buffer, &footer, sizeof(footer));
	return output_flush(output, err);
}

void builder_free(struct builder *builder)
{
	for (unsigned metric = 0; metric < SCHEMA_MAX_METRICS; metric++)
		tree_free(builder->trees[metric]);
	dictionary_free(&builder->dictionary);
	buffer_free(&builder->output.buffer);
	free(builder->scratch);
	*builder = (struct builder){0};
}
