/* A segment or a log, read by the engine and rendered. Fuzzing builds do not compare checksums. */
#include <fcntl.h>

#include "base/file.h"
#include "render/render.h"
#include "store/format.h"
#include "store/reader.h"

#define NAME "00000000000000000000000000000000-00000000"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char folder[] = "/dev/shm/totup-fuzz-XXXXXX";

static void remove_folder(void)
{
	file_remove_tree(folder);
}

static void ask(struct source *source, size_t seed)
{
	static const char *const aggregates[] = {"sum", "avg", "max", "p50"};
	static const char *const metrics[][2] = {{"cpu.time", "cpu,process,thread"},
						 {"cpu.switches", "host,user"},
						 {"mem.rss", "command"},
						 {"disk.latency", "disk,pid"},
						 {"file.read_bytes", "dir:2,file"},
						 {"device.temperature", "device"}};
	static const char *const where[] = {"host!=x*"};
	static FILE *nowhere;

	nowhere = nowhere ?: fopen("/dev/null", "we");
	for (size_t i = 0; i < COUNT_OF(metrics); i++, seed /= 2) {
		CLEANUP(answer_drop) struct answer *answer = NULL;
		struct error err;
		/* A range keeps a damaged span from asking for millions of steps. */
		struct query query = {.metrics = metrics[i][0],
				      .by = metrics[i][1],
				      .where = where,
				      .where_count = seed % 2,
				      .since = "+0.5s",
				      .until = "+30s",
				      .step = seed % 3 ? NULL : "7s",
				      .aggregate = aggregates[seed % 4],
				      .top = seed % 5};
		if (query_run(source, &query, &answer, &err) == 0)
			render_answer(nowhere, seed % 3, answer, &err);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static int store = -1;
	CLEANUP(store_reader_drop) struct store_reader *reader = NULL;
	CLEANUP(vector_free) stream_summary_vector streams = {0};
	struct error err;

	if (store < 0 && (!mkdtemp(folder) || atexit(remove_folder) ||
			  (store = layout_create(folder, &err)) < 0))
		abort();
	bool log = size >= 8 && memcmp(data, LOG_MAGIC, 8) == 0;
	const char *path = log ? FOLDER_LIVE "/" NAME ".log" : FOLDER_SEGMENTS "/" NAME ".seg";
	CLEANUP(fd_close)
	int fd = openat(store, path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0 || file_write(fd, data, size) < 0 || store_reader_new(&reader, &err) < 0)
		abort();
	if (store_reader_add(reader, folder, NULL, &err) == 0 &&
	    store_reader_streams(reader, &streams, &err) == 0)
		ask(store_reader_source(reader), size * 2654435761U >> 8);
	return unlinkat(store, path, 0);
}
