/* Walks through one file's records: the whole of most recordings, or one thread's share. */
#pragma once

#include "import/perf/order.h"
#include "import/spool.h"

/* Set `path`, `file` and `span` to begin. */
struct part {
	const char *path;
	struct mapping file;
	struct record_span span; /* What is left. Once there is a spool, it lies there. */
	struct spool spool;	 /* From the first compressed record on, the records unpacked. */
	uint64_t spooled_from;
	int64_t latest_ns;
	int64_t settled_ns; /* No record that is still to come is earlier. */
	bool ended;
	bool damaged;
};

/* Adds the runs of the next few megabytes, and no more than about `most_runs`, to the order. */
int part_scan(struct part *part, size_t most_runs, struct meaning *meaning, struct order *order,
	      struct error *err);

bool part_holds(const struct part *part, const uint8_t *at);
/* Reports damage at a byte that the part holds, and ends it. */
void part_damaged(struct part *part, struct import *import, const uint8_t *at, const char *problem);
