/* Decodes one CPU's bundles of ftrace events. */
#pragma once

#include "import/merge.h"
#include "import/perfetto/fields.h"
#include "import/perfetto/ftrace.h"
#include "import/perfetto/index.h"

enum { BUNDLE_MAX_NAMES = 1 << 14 };

struct bundle_reader {
	struct merge_source source;
	const struct index *index;
	const struct ftrace_kinds *kinds;
	struct packet_reader packets;
	unsigned cpu;
	uint64_t offset; /* Of the current bundle. */

	/*
	 * A bundle holds three series, each in order of time: whole events, and columns of switches
	 * and of wakings. The next time of one that has run out is UINT64_MAX.
	 */
	struct cursor events;
	struct cursor columns[COMPACT_FIELD_LIMIT];
	uint64_t event_ns;
	uint64_t switch_ns;
	uint64_t waking_ns;
	struct event event;
	struct event blank_switch;
	struct event blank_waking;
	VECTOR(struct event_name) names;

	int64_t last_ns;   /* Of the last event given. */
	int64_t passed_ns; /* Of the last whole event decoded, even if it meant nothing. */
	bool begun;
	bool lost;	 /* Before the next event. */
	bool lost_later; /* Before the next bundle. */
	bool ended;
};

void bundle_reader_init(struct bundle_reader *reader, const struct index *index,
			const struct ftrace_kinds *kinds, const struct packet_list *list);
void bundle_reader_free(struct bundle_reader *reader);
