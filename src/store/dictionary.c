#include "store/dictionary.h"

#include <xxhash.h>

/* About 128 bytes go to a resource or a tuple, with its index and its running sums. */
enum { FULL_BYTES = 32 << 20, ROW_BYTES = 128 };

static int intern_text(struct dictionary *dictionary, const char *text, uint64_t *out)
{
	uint64_t key = XXH3_64bits(text, strlen(text));

	for (; (*out = map_get(&dictionary->string_index, key)); key++)
		if (strcmp((char *)dictionary->strings.bytes.items + *out - 1, text) == 0)
			return 0;
	*out = dictionary->strings.bytes.count + 1;
	buffer_put_text(&dictionary->strings, text);
	return dictionary->strings.failed ? -ENOMEM : map_put(&dictionary->string_index, key, *out);
}

static int identify_resource(struct dictionary *dictionary, const struct schema *schema,
			     uint32_t epoch, unsigned kind, struct resource *resource)
{
	if (!resource || kind == KIND_HOST)
		return RESOURCE_NOBODY;
	if (resource == &resource_other)
		return RESOURCE_MERGED;
	if (resource->memo.epoch == epoch)
		return (int)resource->memo.id;

	int parent = identify_resource(dictionary, schema, epoch, schema->kinds[kind].parent,
				       resource->parent);
	TRY(parent);
	uint64_t values[RESOURCE_COLUMNS] = {
		[RESOURCE_PARENT] = parent,
		[RESOURCE_NUMBER] = resource->number,
		[RESOURCE_BIRTH] = resource->birth,
		[RESOURCE_SINCE] = resource->since_ns,
	};
	for (unsigned i = 0; i < RESOURCE_MAX_TEXTS; i++)
		if (resource->texts[i])
			TRY(intern_text(dictionary, resource->texts[i],
					&values[RESOURCE_TEXT + i]));

	struct table *table = tables_get(&dictionary->tables, kind);
	int row = table ? table_intern(table, values) : -ENOMEM;
	TRY(row);
	resource->memo = (struct sink_memo){.epoch = epoch, .id = RESOURCE_FIRST + row};
	return RESOURCE_FIRST + row;
}

int dictionary_identify(struct dictionary *dictionary, const struct schema *schema, uint32_t epoch,
			unsigned metric, struct tuple *tuple, struct error *err)
{
	const struct metric_def *def = &schema->metrics[metric];
	int from = identify_resource(dictionary, schema, epoch, def->from, tuple->from);
	int to = identify_resource(dictionary, schema, epoch, def->to, tuple->to);
	struct table *table = tables_get(&dictionary->tables, tuple_table_id(def));

	int row = MIN(from, to);
	if (row >= 0)
		row = table ? table_intern(table, (uint64_t[RESOURCE_COLUMNS]){from, to}) : -ENOMEM;
	if (row == -E2BIG)
		return error_set(err, row, "more than %d resources or tuples in one tick",
				 TABLE_MAX_ROWS);
	if (row < 0)
		return error_memory(err);
	tuple->memo = (struct sink_memo){.epoch = epoch, .id = row};
	return 0;
}

size_t dictionary_bytes(const struct dictionary *dictionary)
{
	size_t bytes = dictionary->strings.bytes.count;

	VECTOR_EACH(table, &dictionary->tables.list)
		bytes += (*table)->rows * ROW_BYTES;
	return bytes;
}

bool dictionary_full(const struct dictionary *dictionary)
{
	return dictionary_bytes(dictionary) > FULL_BYTES;
}

void dictionary_free(struct dictionary *dictionary)
{
	tables_free(&dictionary->tables);
	buffer_free(&dictionary->strings);
	map_free(&dictionary->string_index);
}
