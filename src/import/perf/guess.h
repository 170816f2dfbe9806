/*
 * perf describes its tracepoints when it finishes, so a file that was cut short lacks their
 * formats. sched_switch can still be told by its shape: the thread that leaves is the running
 * one, and is the one that the CPU's previous record let in.
 */
#pragma once

#include "import/perf/record.h"

void guess_observe(struct likeness *likeness, struct cursor raw, uint32_t cpu, bool swap);

/* Adds a format for the attr that has shown itself to be sched_switch, if one has. */
int guess_formats(struct session *session);
