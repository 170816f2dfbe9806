/* What a live stream says about the machine and the process that writes it. */
#pragma once

#include "model/origin.h"

/* $TOTUP_SYSROOT, else "/". */
const char *host_root(void);
/* Fills in the host's name and boot. `root` is the open system root. */
void host_identify(int root, struct origin *origin);
/* Fills in the owner, which is this process, and its ancestors. */
void host_trace_ancestry(struct origin *origin);
/* Wall time minus boot time, within a microsecond or so. */
int64_t host_wall_offset_ns(void);
/* For how long the machine has been suspended since boot, as precisely. */
int64_t host_suspended_ns(void);
