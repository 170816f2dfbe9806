/* ftrace text: tracefs, trace-cmd report, atrace, systrace's HTML and perf script. */
#pragma once

#include "import/importer.h"

extern const struct importer text_importer;
