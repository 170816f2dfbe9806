/* The space in use on each mounted filesystem that stores files. */
#pragma once

#include "collect/collector.h"

int proc_space_open(struct collection *into, struct collector **out, struct error *err);
