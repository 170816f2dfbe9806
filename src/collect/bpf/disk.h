/* Each process's traffic with each disk, and its latency, reconciled with /proc/diskstats. */
#pragma once

#include "collect/collector.h"

int bpf_disk_open(struct collection *into, struct collector **out, struct error *err);
