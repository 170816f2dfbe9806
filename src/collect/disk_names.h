/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a block device's name says, for collectors in the kernel and outside it. */
#pragma once

#include <stdbool.h>

/* Whether it is a dm, md or loop device, all of which pass their traffic on. */
static inline bool disk_name_is_stacked(const char *name)
{
	return (name[0] == 'd' && name[1] == 'm' && name[2] == '-') ||
	       (name[0] == 'm' && name[1] == 'd') ||
	       (name[0] == 'l' && name[1] == 'o' && name[2] == 'o' && name[3] == 'p');
}
