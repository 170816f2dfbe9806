/* Tells the collection's identities the cgroups and command lines of the owners that BPF names. */
#pragma once

#include "collect/collector.h"

int bpf_names_open(struct collection *into, struct collector **out, struct error *err);
