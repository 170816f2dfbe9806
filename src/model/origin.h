/* What a stream says about itself, which decides its place in time and who wins an overlap. */
#pragma once

#include "base/macros.h"

/* Where two streams saw the same usage, the higher role is read. */
enum role {
	ROLE_RUN,      /* Saw one tree of processes. */
	ROLE_RECORDER, /* Saw the whole host, by ticks. */
	ROLE_TRACE,    /* Saw the whole host, by events. */
	ROLE_COUNT,
};

enum { ORIGIN_MAX_ANCESTORS = 64 };

struct origin {
	enum role role;
	bool partial; /* It cannot name every process, or is damaged, and gives way to one that is
			 whole. */
	/* Each text is empty where it is unknown. */
	char host[256];
	char pool[256];
	char boot[64];	 /* The kernel's boot id. */
	char title[256]; /* For listings: a trace's file name, or a run's command name. */

	/* Rows are on the data's own clock, which for live data is CLOCK_BOOTTIME. */
	bool has_wall_clock;
	int64_t wall_offset_ns; /* Wall time minus own time. */
	int64_t resolution_ns;	/* The length of a tick, or 0 for exact data. */

	/*
	 * Runs only: non-zero numbers that identify, within the boot, the measuring process and its
	 * ancestors. A run inside another run gives way to the outer one.
	 */
	uint64_t owner;
	union {
		uint64_t ancestors[ORIGIN_MAX_ANCESTORS];
		/* A trace's first switches on each CPU, hashed. Copies of one trace share some. */
		uint64_t first_switches[ORIGIN_MAX_ANCESTORS];
	};
	unsigned ancestor_count;
};

static inline const char *role_name(enum role role)
{
	return role == ROLE_RUN ? "run" : role == ROLE_RECORDER ? "recorder" : "trace";
}
