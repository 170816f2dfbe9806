#include "import/driver.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "import/inflow.h"
#include "import/internal.h"

static void keep_damage(struct import *import, const char *file, const char *action,
			uint64_t offset, const char *format, va_list args)
{
	struct import_outcome *outcome = import->outcome;
	char cause[256];

	outcome->damage_count++;
	if (*outcome->damage)
		return;
	vsnprintf(cause, sizeof(cause), format, args);
	snprintf(outcome->damage, sizeof(outcome->damage), "%s: %s offset %" PRIu64 ": %s", file,
		 action, offset, cause);
}

void import_damaged(struct import *import, const char *file, uint64_t offset, const char *format,
		    ...)
{
	va_list args;

	if (!import->outcome->stopped)
		*import->outcome->damage = '\0';
	import->outcome->stopped = true;
	va_start(args, format);
	keep_damage(import, file ?: import->path, "stopped at", offset, format, args);
	va_end(args);
}

void import_skipped(struct import *import, uint64_t offset, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	keep_damage(import, import->path, "skipped what lies at", offset, format, args);
	va_end(args);
}

static void import_release(struct import *import)
{
	feed_close(&import->feed);
}

/* Takes the decoder's status. */
static int conclude(struct import *import, int status, struct error *err)
{
	if (status < 0)
		status = feed_blame(&import->feed, status, err);
	else
		status = feed_finish(&import->feed, err);
	if (status == -ENODATA && import->outcome->damage_count)
		return error_set(err, -EBADMSG, "%s", import->outcome->damage);
	return status < 0 ? error_wrap(err, status, "%s", import->path) : 0;
}

static int unknown_format(struct mapping head, const struct inflow *inflow, struct error *err)
{
	static const struct {
		size_t offset;
		const char *magic;
		const char *advice;
	} near_misses[] = {
		{257, "ustar", "it is a tar archive: unpack it, and name the trace inside"},
		{0, "PK\3\4", "it is a zip archive: unpack it, and name the trace inside"},
		{1, "7zXZ", "it is compressed with xz: pipe it in through xzcat"},
		{0, "{\"",
		 "it is JSON: if it has systemTraceEvents, pipe it in through `jq -r "
		 ".systemTraceEvents`"},
		{0, "BZh", "it is compressed with bzip2: pipe it in through bzcat"},
		{0, "\xc1\x1f\xfc\xc1", "it is one stream of a CTF trace: name its folder"},
		{0, "\xc1\xfc\x1f\xc1", "it is one stream of a CTF trace: name its folder"},
		{0, "\xff\xfe",
		 "it is text in UTF-16: pipe it in through `iconv -f UTF-16 -t UTF-8`"},
		{0, "\xfe\xff",
		 "it is text in UTF-16: pipe it in through `iconv -f UTF-16 -t UTF-8`"},
	};

	if (inflow_damage(inflow))
		return error_set(err, -EBADMSG, "offset %" PRIu64 ": %s", inflow_offset(inflow),
				 inflow_damage(inflow));
	if (!head.size)
		return error_set(err, -EBADMSG, "it is empty");
	for (size_t i = 0; i < COUNT_OF(near_misses); i++) {
		size_t size = strlen(near_misses[i].magic);
		if (head.size >= near_misses[i].offset + size &&
		    memcmp(head.bytes + near_misses[i].offset, near_misses[i].magic, size) == 0)
			return error_set(err, -EBADMSG, "%s", near_misses[i].advice);
	}
	return error_set(err, -EBADMSG,
			 "what begins at offset 0 is not a kernel trace in any format that totup "
			 "reads (CTF, perf.data, trace.dat, Perfetto, ftrace text)");
}

static int read_file(struct import *import, const struct import_options *options,
		     bool standard_input, struct error *err)
{
	CLEANUP(fd_close)
	int fd = standard_input ? dup(STDIN_FILENO) : open(import->path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return error_system(err, "cannot open");
	bool whole_file =
		S_ISREG(status.st_mode) && status.st_size > 0 && lseek(fd, 0, SEEK_CUR) == 0;

	CLEANUP(inflow_drop) struct inflow *inflow = NULL;
	TRY(inflow_open(fd, (struct mapping){0}, options->cancelled, &inflow, err));
	struct mapping head = inflow_head(inflow);
	const struct importer *importer = file_importer(head);
	if (!importer)
		return unknown_format(head, inflow, err);
	import->outcome->format = importer->name;

	CLEANUP(file_unmap) struct mapping file = {0};
	CLEANUP(spool_free) struct spool spool = {0};
	if (importer->read_stream)
		import->total = whole_file ? status.st_size : 0;
	else if (!whole_file || inflow_is_packed(inflow))
		TRY(inflow_spool(inflow, &spool, err));
	else if (file_map(fd, &file) < 0)
		return error_system(err, "cannot map");
	import->file = file.bytes ? file : spool.mapping;
	import->total += import->file.size;

	int result = importer->read_stream ? importer->read_stream(import, inflow, err)
					   : importer->read(import, err);
	/* This is the cause of any damage that the decoder met at the end. */
	if (inflow_damage(inflow)) {
		import->outcome->damage_count -= import->outcome->stopped;
		import->outcome->stopped = false;
		import_damaged(import, NULL, inflow_offset(inflow), "%s", inflow_damage(inflow));
	}
	return result;
}

/* The end of a path that is too long for a title says more than its start. */
static void set_title(struct origin *origin, const char *path, bool folder)
{
	const char *title = folder ? path : basename(path);
	size_t size = strlen(title);

	snprintf(origin->title, sizeof(origin->title), "%s",
		 title + size - MIN(size, sizeof(origin->title) - 1));
}

int import_trace(const struct trace_place *place, const struct import_options *options,
		 struct sink *sink, struct import_outcome *outcome, struct error *err)
{
	const struct importer *importer = place->importer;
	bool standard_input = strcmp(place->paths.items[0], "-") == 0;
	CLEANUP(import_release)
	struct import import = {
		.path = standard_input ? "standard input" : place->paths.items[0],
		.folders = (const char *const *)place->paths.items,
		.folder_count = importer ? place->paths.count : 0,
		.outcome = outcome,
	};

	*outcome = (struct import_outcome){.format = importer ? importer->name : NULL};
	set_title(&outcome->origin, import.path, importer);
	TRY(feed_open(&import, options, sink, true, err));
	return conclude(&import,
			importer ? importer->read(&import, err)
				 : read_file(&import, options, standard_input, err),
			err);
}

int import_dry_run(int (*read)(struct import *import, struct error *err), const char *path,
		   const void *bytes, size_t size, struct error *err)
{
	CLEANUP(sink_release) struct sink sink;
	struct import_options options = {0};
	struct import_outcome outcome = {0};
	CLEANUP(import_release)
	struct import import = {.path = path,
				.folders = &path,
				.folder_count = 1,
				.file = {bytes, size},
				.total = size,
				.outcome = &outcome};

	dry_sink_init(&sink);
	TRY(feed_open(&import, &options, &sink, false, err));
	return conclude(&import, read(&import, err), err);
}
