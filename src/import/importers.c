#include "import/importer.h"

/* Formats with a magic number come first, then Perfetto, which has none, and then text. */
const struct importer *const importers[] = {
	NULL,
};
