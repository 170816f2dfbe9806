/* What the CTF targets share. */
#pragma once

#include "import/ctf/program.h"

typedef int ctf_parser(const char *text, size_t size, struct ctf_metadata *out, struct error *err);

static inline void parse_and_compile(ctf_parser *parse, const uint8_t *bytes, size_t size)
{
	CLEANUP(ctf_metadata_free) struct ctf_metadata metadata = {0};
	CLEANUP(ctf_program_free) struct ctf_program program = {0};
	struct error err;

	if (size && parse((const char *)bytes, size, &metadata, &err) == 0)
		ctf_program_compile(&metadata, &program, &err);
}
