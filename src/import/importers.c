#include "import/ctf/ctf.h"
#include "import/importer.h"

/* Formats with a magic number come first, then Perfetto, which has none, and then text. */
const struct importer *const importers[] = {
	&ctf_importer,
	NULL,
};
