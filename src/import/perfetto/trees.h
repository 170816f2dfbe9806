/* Process trees, which say what process a thread is in, and what that is called. */
#pragma once

#include "import/merge.h"
#include "import/perfetto/index.h"

/* As a source, it gives each entry at the time of its tree, which matters once ids are reused. */
struct tree_reader {
	struct merge_source source;
	const struct index *index;
	struct packet_reader packets;
	struct cursor entries;
	int64_t time_ns;
};

struct tree_reader tree_reader_new(const struct index *index);

/* Perfetto looks a thread up only after it has run, so this sends each id's first entry ahead. */
int trees_send_first(const struct index *index, struct error *err);
