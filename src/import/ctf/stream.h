/* Turns the packets of one stream, which may lie in several files, into the tracker's events. */
#pragma once

#include "import/ctf/packet.h"
#include "import/importer.h"
#include "import/merge.h"

/* What the streams of a trace share. */
struct ctf_reading {
	const struct ctf_program *program;
	struct import *import;
	int64_t start_ns;   /* Of the trace's first record; INT64_MAX until that is known. */
	bool looking_ahead; /* All will be read again, so neither damage nor progress counts. */
};

struct ctf_stream {
	struct merge_source source;
	struct ctf_reading *reading;
	const struct ctf_file *files;
	size_t file_count;

	size_t file;
	struct mapping mapping;
	size_t offset;	 /* Of the packet in the file. */
	size_t released; /* The pages before this offset were given back. */
	struct ctf_packet packet;
	bool in_packet;
	enum ctf_fault fault; /* Of the record that the packet's input stands at. */
	uint64_t earliest;    /* The packet's events lie between these two times, in cycles. */
	uint64_t latest;
	uint64_t discarded; /* While the packet was open. */

	/* Of the last packet that was read. */
	const struct ctf_stream_program *class;
	size_t last_file;
	uint64_t last_begin;
	uint64_t last_end;
	uint64_t last_sequence;
	uint64_t last_discarded;

	/* Of the last record, unless the CPU is negative: then the stream's data has yet to begin.
	 */
	int cpu;
	uint64_t clock;
	uint64_t begin; /* Where the data begins, if that is before its first record. */
	int32_t named_tid;
	uint64_t slots[CTF_SLOT_COUNT];
};

/* The files are borrowed, and in order of time. Each call of the source's fill() reads on. */
void ctf_stream_open(struct ctf_stream *stream, struct ctf_reading *reading,
		     const struct ctf_file *files, size_t file_count);
void ctf_stream_close(struct ctf_stream *stream);

/* records.c */

/* Reads on in the open packet, up to a fault at most. Gives the number of events, which may be 0.
 */
int ctf_records_read(struct ctf_stream *stream, struct event *events, int room);
void ctf_records_explain(const struct ctf_stream *stream, struct error *out);
