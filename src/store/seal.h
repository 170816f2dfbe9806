/* Turning logs into segments. */
#pragma once

#include "store/layout.h"
#include "store/log.h"

/* Replays the log at `path` under the store. */
int log_replay_file(int store, const char *path, struct replay *out, struct error *err);
/* Replaces a log, whose lock the caller holds, by its segment. On failure the log stays. */
int seal_log(int store, const struct segment_name *name, struct error *err);
/* Seals the logs and removes the temporary files of this host's dead writers, where it can. */
void seal_abandoned(int store, const char *store_path);
