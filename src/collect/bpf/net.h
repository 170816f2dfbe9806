/* Each process's TCP and UDP payload, by peer. */
#pragma once

#include "collect/collector.h"

/* Comes after the file probe, whose hook on system calls it shares. */
int bpf_net_open(struct collection *into, struct collector **out, struct error *err);
