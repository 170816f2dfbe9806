/* Input that is read once from start to end, with gzip, zstd or atrace's deflate undone. */
#pragma once

#include <signal.h>

#include "import/spool.h"

struct inflow;

/*
 * Borrows the descriptor. If it is negative, the input is `bytes`. Reading fails once
 * `*cancelled` is set; that may be NULL.
 */
int inflow_open(int fd, struct mapping bytes, const volatile sig_atomic_t *cancelled,
		struct inflow **out, struct error *err);
void inflow_drop(struct inflow **inflow);

/* The first IMPORT_PROBE_BYTES, or all if there are fewer. They are still to be read. */
struct mapping inflow_head(const struct inflow *inflow);
/* Gives at least one byte, or 0 at the end and where compressed data is damaged. */
ssize_t inflow_read(struct inflow *inflow, void *out, size_t room, struct error *err);

bool inflow_is_packed(const struct inflow *inflow);
/* The bytes of input used so far, before unpacking. */
uint64_t inflow_offset(const struct inflow *inflow);
/* What ended the data early, or NULL. */
const char *inflow_damage(const struct inflow *inflow);

/* Copies the rest of the input to a zeroed spool, and finishes it. */
int inflow_spool(struct inflow *inflow, struct spool *spool, struct error *err);
