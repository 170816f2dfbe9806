/* Each cgroup's memory, throttling, OOM kills and pressure, from cgroup v1, v2 or both. */
#pragma once

#include "collect/collector.h"

int proc_cgroups_open(struct collection *into, struct collector **out, struct error *err);
