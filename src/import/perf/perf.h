/* perf.data: as a file, as piped out of perf record, or as the folder that --threads writes. */
#pragma once

#include "import/importer.h"

extern const struct importer perf_importer;
