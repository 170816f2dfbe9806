#include "import/ctf/decode.h"

uint64_t ctf_read_bitwise(const uint8_t *packet, uint64_t at, const struct ctf_load *load)
{
	bool highest_first = load->big != load->reversed;
	uint64_t high = 0;

	for (unsigned i = 0; i < load->size; i++, at++) {
		uint64_t bit = packet[at / 8] >> (load->big ? 7 - at % 8 : at % 8) & 1;
		high |= bit << (highest_first ? 63 - i : 64 - load->size + i);
	}
	return high;
}

void ctf_load_rare(const struct ctf_load *load, const uint8_t *packet, uint64_t at,
		   struct ctf_last last, uint64_t *slots, struct event *event)
{
	if (load->source == CTF_FROM_LAST_NUMBER)
		ctf_store(load, last.value << (64 - last.size), last.size, slots, event);
	else if (load->source == CTF_FROM_LAST_BYTES)
		event_set_text(event, &load->rule, (const char *)packet + last.value / 8,
			       last.size);
	else
		slots[load->index] = at; /* The UUID, which is left where it lies. */
}

/* LEB128. Bits past the 64th are dropped. */
uint64_t ctf_pass_varint(const uint8_t *packet, uint64_t at, uint64_t end, struct ctf_last *out)
{
	*out = (struct ctf_last){0};
	for (; at + 8 <= end; at += 8) {
		uint8_t byte = packet[at / 8];
		if (out->size < 64)
			out->value |= (uint64_t)(byte & 0x7f) << out->size;
		out->size = MIN(out->size + 7, 64);
		if (byte < 0x80)
			break;
	}
	return at + 8;
}

uint64_t ctf_pass_wide_string(const uint8_t *packet, uint64_t at, uint64_t end, unsigned unit_bits)
{
	static const uint8_t zeros[4];

	while (at + unit_bits <= end && memcmp(packet + at / 8, zeros, unit_bits / 8) != 0)
		at += unit_bits;
	return at + unit_bits;
}
