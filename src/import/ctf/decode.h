/* Runs a program's steps over a packet. */
#pragma once

#include "import/ctf/program.h"

/* Positions count bits from the packet's start. No byte past the end's is read. */
struct ctf_input {
	const uint8_t *packet;
	uint64_t at;
	uint64_t end;
	uint64_t *slots;
};

enum ctf_fault {
	CTF_FINE,
	CTF_OVERRUN,
	CTF_ZEROS,
	CTF_NO_OPTION,
	CTF_NONSENSE, /* For the caller: it decodes, but cannot be true. */
};

/* Decodes from in->at and moves it on. The loads for the tracker write to `event`. */
enum ctf_fault ctf_run(const struct ctf_program *program, uint32_t first_step, struct ctf_input *in,
		       struct event *event);

/* Moves a counter up to the next value that has these low bits. */
static inline void ctf_raise(uint64_t *counter, uint64_t low_bits, uint64_t mask)
{
	*counter += (low_bits - *counter) & mask;
}
