#include "import/perfetto/perfetto.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct error err;

	if (perfetto_importer.probe(bytes, size))
		import_dry_run(perfetto_importer.read, "fuzz", bytes, size, &err);
	return 0;
}
