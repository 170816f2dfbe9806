/* The host's own figures, each from a file or three. */
#pragma once

#include "collect/collector.h"

int proc_memory_open(struct collection *into, struct collector **out, struct error *err);
int proc_pressure_open(struct collection *into, struct collector **out, struct error *err);
