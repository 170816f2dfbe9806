/* The Common Trace Format, versions 1.8 and 2, as LTTng and perf write it. */
#pragma once

#include "import/importer.h"

extern const struct importer ctf_importer;
