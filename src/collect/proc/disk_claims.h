/*
 * Disk I/O without BPF. Each disk's totals are the kernel's. Threads say how many bytes they have
 * read and dirtied, but not where, so their claims are met from what the disks then move.
 */
#pragma once

#include "collect/collector.h"

int proc_disk_claims_open(struct collection *into, struct collector **out, struct error *err);
