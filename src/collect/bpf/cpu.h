/* Exact CPU time, wait and switches of each thread on each CPU, and user and kernel time. */
#pragma once

#include <sys/types.h>

#include "collect/collector.h"

/*
 * Watches the tree of the process `root` from that process's birth, or with 0 every thread from the
 * collector's begin. The root must not fork before then. Gives -EPERM where BPF is not allowed.
 */
int bpf_cpu_open(struct collection *into, pid_t root, struct collector **out, struct error *err);
