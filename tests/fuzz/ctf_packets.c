/* The input is a metadata file and then stream files, with a separator before each of those. */
#include "import/ctf/trace.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const char separator[] = "<FILE>";

enum { MAX_FILES = 6 };

/* Each is a copy, so that the sanitizer sees a read past its end. */
static size_t split(struct mapping input, struct ctf_file files[MAX_FILES])
{
	struct cursor in = cursor_over(input.bytes, input.size);
	size_t count = 0;

	while (count < MAX_FILES && cursor_left(&in)) {
		const uint8_t *end = memmem(in.at, cursor_left(&in), separator, strlen(separator));
		size_t size = (end ?: in.end) - in.at;
		uint8_t *copy = malloc(MAX(size, 1));
		if (!copy)
			break;
		files[count] = (struct ctf_file){
			.path = "stream",
			.folder = count / 3,
			.size = size,
			.bytes = memcpy(copy, cursor_take(&in, size), size),
		};
		count++;
		cursor_take(&in, strlen(separator));
	}
	return count;
}

static int read_files(struct import *import, struct error *err)
{
	CLEANUP(ctf_metadata_free) struct ctf_metadata metadata = {0};
	CLEANUP(ctf_program_free) struct ctf_program program = {0};
	struct ctf_file files[MAX_FILES];
	size_t count = split(import->file, files);

	int rc = count ? ctf_metadata_parse(files[0].bytes, files[0].size, &metadata, err) : 0;
	if (count && rc == 0)
		rc = ctf_program_compile(&metadata, &program, err);
	if (count && rc == 0)
		rc = ctf_trace_read(import, &program, files + 1, count - 1, err);
	while (count)
		free((void *)files[--count].bytes);
	return rc;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct error err;

	import_dry_run(read_files, "trace", bytes, size, &err);
	return 0;
}
