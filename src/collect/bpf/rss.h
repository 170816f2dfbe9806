/* Each process's resident memory, from a sweep of the kernel's tasks. */
#pragma once

#include "collect/collector.h"

int bpf_rss_open(struct collection *into, struct collector **out, struct error *err);
