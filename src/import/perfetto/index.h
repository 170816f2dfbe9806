/*
 * The first pass over a trace. A CPU's bundles of events can lie any distance from those of
 * another for the same time, so it notes where they are, at a few bytes each.
 */
#pragma once

#include "base/map.h"
#include "import/importer.h"
#include "import/perfetto/protobuf.h"
#include "import/spool.h"

enum {
	INDEX_MAX_LISTS = 16384,
	INDEX_MAX_PACKETS = 1 << 23,
	INDEX_MAX_UNPACKED_BYTES = 32 << 20,
};

/* Packets in the order that they were written. */
struct packet_list {
	struct buffer entries;
	uint64_t last_place;
	unsigned cpu;
	uint64_t drops_seen; /* Its writer's count of drops, as of its last packet. */
};

struct index {
	struct import *import;
	VECTOR(struct packet_list) bundles; /* One list for each writer and CPU. */
	struct packet_list trees;
	struct spool spool; /* Those that were compressed. */
	bool cut_short;
	/* Wall time minus each clock's, if `has_clocks`. */
	bool has_clocks;
	int64_t boot_to_wall_ns;
	int64_t raw_to_wall_ns;

	struct map list_by_writer_and_cpu;
	struct map drops_by_writer; /* Counted from 1. */
	size_t packet_count;
	struct buffer unpacked;
};

/* Zero all but `import` first. Also fills in the import's facts. */
int index_build(struct index *index, struct error *err);
void index_free(struct index *index);

struct packet_reader {
	struct cursor entries;
	uint64_t place;
};

struct packet {
	struct cursor bytes;
	uint64_t offset; /* In the file: its own, or that of the packet that held it compressed. */
	bool after_drop; /* Packets were dropped since the list's previous one. */
};

struct packet_reader packet_list_read(const struct packet_list *list);
bool packet_next(const struct index *index, struct packet_reader *reader, struct packet *out);
