#include "import/ctf/ctf.h"
#include "import/importer.h"
#include "import/perf/perf.h"
#include "import/perfetto/perfetto.h"
#include "import/text/text.h"
#include "import/tracedat/tracedat.h"

/* Formats with a magic number come first, then Perfetto, which has none, and then text. */
const struct importer *const importers[] = {
	&perf_importer, &tracedat_importer, &perfetto_importer, &ctf_importer, &text_importer, NULL,
};
