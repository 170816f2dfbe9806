/*
 * Each CPU's idle and stolen time, from /proc/stat. Busy time that the collectors before this one
 * charged to no thread becomes cpu.time of (unattributed).
 */
#pragma once

#include "collect/collector.h"

int proc_idle_open(struct collection *into, struct collector **out, struct error *err);
