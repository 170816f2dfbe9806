/* The fields that follow an event's name. */
#pragma once

#include "base/arena.h"
#include "import/text/scan.h"
#include "track/tracepoints.h"

enum { PAYLOAD_MAX_PATTERNS = 4 };

struct payload_format {
	struct tracepoint tracepoint;
	/* The dialects' spellings. The one that matched last comes first. */
	const struct step *patterns[PAYLOAD_MAX_PATTERNS];
};

/* Gives 1, or 0 for an event that means nothing to the tracker, or -ENOMEM. */
int payload_compile(const char *name, struct arena *arena, struct payload_format *out);
/* Sets the fields of a blank event. False if the text is in none of the spellings. */
bool payload_parse(struct payload_format *format, const char *at, const char *end,
		   struct event *event);
