/* Perfetto's protobuf traces, as Android and tracebox write them. */
#pragma once

#include "import/importer.h"

extern const struct importer perfetto_importer;
