/* Stream files, and the headers of their packets. */
#pragma once

#include "base/file.h"
#include "import/ctf/decode.h"

struct ctf_file {
	const char *path;
	size_t folder;
	size_t size;
	const uint8_t *bytes; /* If not NULL, read instead of the path. */
};

struct ctf_packet {
	const struct ctf_stream_program *class;
	struct ctf_input input; /* At the first event. The slots hold what the headers say. */
	size_t size;		/* No more than there is. */
	bool cut;		/* The file ends within it. */
};

/* The mapping borrows file->bytes, if those are set. */
int ctf_file_map(const struct ctf_file *file, struct mapping *out, struct error *err);
void ctf_file_unmap(const struct ctf_file *file, struct mapping *mapping);

/* Reads the headers of the packet that `bytes` begin with. Counters go on from the slots. */
int ctf_packet_open(const struct ctf_program *program, const uint8_t *bytes, size_t size,
		    uint64_t *slots, struct ctf_packet *out, struct error *err);

static inline bool ctf_packet_has(const struct ctf_packet *packet, enum ctf_role role)
{
	return packet->class->roles & 1 << role;
}
