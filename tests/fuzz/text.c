/* ftrace text, and the unpacking of gzip and zstd around it. */
#include "import/text/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct error err;

	text_importer.probe(bytes, size);
	import_dry_run(text_importer.read, "input", bytes, size, &err);
	return 0;
}
