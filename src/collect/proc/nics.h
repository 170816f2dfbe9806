/* The bytes that each network interface has moved, in the recorder's network namespace. */
#pragma once

#include "collect/collector.h"

int proc_nics_open(struct collection *into, struct collector **out, struct error *err);
