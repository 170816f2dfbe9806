/* trace-cmd's trace.dat, versions 6 and 7: copies of the kernel's ring buffers, page by page. */
#pragma once

#include "import/importer.h"

extern const struct importer tracedat_importer;
