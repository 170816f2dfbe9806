#include "import/perf/perf.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/arena.h"
#include "import/perf/guess.h"
#include "import/perf/part.h"

enum {
	/* Files without rounds are put in order over a stretch of this many runs. */
	WINDOW_RUNS = 1 << 19,
};

struct reader {
	struct session session;
	struct order order;
	VECTOR(struct part) parts;
	bool is_folder; /* Then the parts' mappings are its own. */
	struct arena paths;
	struct meaning meaning;
};

static void reader_drop(struct reader **owned)
{
	struct reader *reader = TAKE(*owned);

	if (!reader)
		return;
	VECTOR_EACH(part, &reader->parts) {
		spool_free(&part->spool);
		if (reader->is_folder)
			file_unmap(&part->file);
	}
	vector_free(&reader->parts);
	vector_free(&reader->order.heap);
	arena_free(&reader->paths);
	meaning_free(&reader->meaning);
	session_free(&reader->session);
	free(reader);
}

static bool perf_probe_folder(const char *path)
{
	CLEANUP(fd_close) int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	CLEANUP(fd_close) int fd = openat(folder, "data", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	uint8_t head[8];

	return pread(fd, head, sizeof(head), 0) == sizeof(head) &&
	       session_probe(head, sizeof(head));
}

/* The header is in "data", and the threads' records are in "data.0", "data.1" and so on. */
static int map_folder(struct reader *reader, struct import *import, struct error *err)
{
	for (int number = -1; number < EVENT_MAX_CPUS; number++) {
		struct part part = {
			.path = number < 0 ? arena_printf(&reader->paths, "%s/data", import->path)
					   : arena_printf(&reader->paths, "%s/data.%d",
							  import->path, number),
		};
		if (!part.path || vector_reserve(&reader->parts, reader->parts.count + 1) < 0)
			return error_memory(err);
		CLEANUP(fd_close) int fd = open(part.path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (fd < 0 && errno == ENOENT && number >= 0)
			break;
		if (fd < 0 || file_map(fd, &part.file) < 0)
			return error_system(err, "open %s", part.path);
		part.span.records = cursor_over(part.file.bytes, part.file.size);
		reader->parts.items[reader->parts.count++] = part;
		import->total += part.file.size;
	}
	return 0;
}

/* The part that holds the others back, or NULL once all have ended. */
static struct part *hindmost(const struct reader *reader)
{
	struct part *found = NULL;

	VECTOR_EACH(part, &reader->parts)
		if (!part->ended && (!found || part->settled_ns < found->settled_ns))
			found = part;
	return found;
}

static int send_until(struct reader *reader, int64_t until_ns, struct error *err)
{
	struct session *session = &reader->session;
	const uint8_t *at = NULL;

	if (!session->has_formats && guess_formats(session) < 0)
		return error_memory(err);
	if (!session->bound)
		session_bind(session);
	int rc = order_send(&reader->order, until_ns, &reader->meaning, &at);
	if (rc != -EBADMSG)
		return rc;

	reader->order.heap.count = 0;
	VECTOR_EACH(part, &reader->parts) {
		if (part_holds(part, at))
			part_damaged(part, session->import, at, "a record does not fit its format");
		part->ended = true;
	}
	return 0;
}

static int send_all(struct reader *reader, struct error *err)
{
	for (struct part *part = hindmost(reader); part;) {
		TRY(part_scan(part, WINDOW_RUNS / reader->parts.count, &reader->meaning,
			      &reader->order, err));
		part = hindmost(reader);
		/* Even the untimed records wait for samples, which tell how to read their ids. */
		if (part && (part->settled_ns || reader->order.heap.count > 2 * WINDOW_RUNS))
			TRY(send_until(reader, part->settled_ns, err));
		part = hindmost(reader);
	}
	TRY(send_until(reader, TIME_LIMIT_NS, err));

	bool damaged = false;
	VECTOR_EACH(part, &reader->parts)
		damaged |= part->damaged;
	if (reader->meaning.understood)
		return meaning_finish(&reader->meaning, damaged);
	return error_set(err, -ENODATA,
			 "it has no scheduler, block or system call events; "
			 "record with perf sched record, or perf record -a --switch-events");
}

static int perf_read(struct import *import, struct error *err)
{
	CLEANUP(reader_drop) struct reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return error_memory(err);
	reader->session.import = import;
	reader->meaning.session = &reader->session;
	reader->is_folder = import->file.size == 0;
	if (reader->is_folder)
		TRY(map_folder(reader, import, err));
	else if (vector_push(&reader->parts, (struct part){.file = import->file}) < 0)
		return error_memory(err);

	struct part *first = reader->parts.items;
	TRY(session_open(&reader->session, first->path, first->file, &first->span, err));
	if (reader->session.in_folder && reader->parts.count == 1)
		return error_set(err, -EINVAL,
				 "its samples are in the files data.0, data.1 and so on; "
				 "name the folder that holds them all");
	return send_all(reader, err);
}

const struct importer perf_importer = {
	.name = "perf.data",
	.probe = session_probe,
	.probe_folder = perf_probe_folder,
	.read = perf_read,
};
