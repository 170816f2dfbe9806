#include "store/format.h"

#include <string.h>

int refuse_version(unsigned version, struct error *err)
{
	return error_set(err, -EPROTONOSUPPORT,
			 "it has format version %u, and this totup reads version %d: upgrade totup",
			 version, FORMAT_VERSION);
}

int file_header_check(const uint8_t *bytes, size_t size, const char magic[8], struct error *err)
{
	struct file_header header = {0};

	if (size >= sizeof(header))
		memcpy(&header, bytes, sizeof(header));
	if (memcmp(header.magic, magic, sizeof(header.magic)) != 0 ||
	    header.version != ~header.inverse_version)
		return error_set(err, -EBADMSG, "damaged at offset 0");
	return header.version == FORMAT_VERSION ? 0 : refuse_version(header.version, err);
}
