/* A query's options, one to a line, and the same text as a name. */
#include "base/text.h"
#include "base/timetext.h"
#include "query/query.h"
#include "store/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_instant(const char *text)
{
	struct instant first, again;
	struct error err;

	if (!text || instant_parse(text, 0, &first, &err) < 0 ||
	    (first.base != INSTANT_WALL && first.base != INSTANT_OWN_CLOCK))
		return;
	struct short_text written = instant_text(first.ns, first.base == INSTANT_WALL);
	if (instant_parse(written.text, 0, &again, &err) < 0 || again.ns != first.ns)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(arena_free) struct arena arena = {0};
	CLEANUP(store_reader_drop) struct store_reader *reader = NULL;
	CLEANUP(answer_drop) struct answer *answer = NULL;
	char *rest = arena_copy(&arena, data, size);
	struct query query = {.now_ns = 1};
	const char *where;
	struct error err;

	const char *printable = text_printable(&arena, rest, false);
	if (text_printable(&arena, printable, false) != printable)
		abort();

	query.metrics = strsep(&rest, "\n");
	query.since = strsep(&rest, "\n");
	query.until = strsep(&rest, "\n");
	query.step = strsep(&rest, "\n");
	query.by = strsep(&rest, "\n");
	query.aggregate = strsep(&rest, "\n");
	where = strsep(&rest, "\n");
	query.where = &where;
	query.where_count = !!where;
	check_instant(query.since);
	if (store_reader_new(&reader, &err) < 0 ||
	    (query_run(store_reader_source(reader), &query, &answer, &err) < 0 && !err.usage))
		abort();
	return 0;
}
