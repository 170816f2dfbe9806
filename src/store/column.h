/* Packs integers at one bit width, with the few that do not fit patched in afterwards. */
#pragma once

#include "base/bytes.h"

/* Unpacking reads, and ignores, up to this many bytes past its input. */
enum { COLUMN_PADDING = 32 };

void column_pack(struct buffer *out, const uint64_t *values, size_t count);
/* On bad input the cursor fails, and the values are arbitrary but all written. */
void column_unpack(struct cursor *in, uint64_t *values, size_t count);
/* Consumes the column only if it is stored as all zeros, and says whether it was. */
bool column_skip_zeros(struct cursor *in);
