#include "ctf.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	parse_and_compile(ctf_parse_json, bytes, size);
	return 0;
}
