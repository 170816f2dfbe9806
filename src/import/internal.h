/* What the parts of the driver share. */
#pragma once

#include "import/driver.h"

/*
 * Connects import->feed to a new tracker, which writes to the sink from a thread of its own if
 * `threaded`.
 */
int feed_open(struct import *import, const struct import_options *options, struct sink *sink,
	      bool threaded, struct error *err);
/* Waits for the tracker, and fills in the outcome. Gives -ENODATA if there was no event. */
int feed_finish(struct feed *feed, struct error *err);
/* Replaces a decoder's failure with the tracker's, where that was the cause. */
int feed_blame(struct feed *feed, int status, struct error *err);
void feed_close(struct feed *feed);

/* The format of a file that begins so, or NULL. */
const struct importer *file_importer(struct mapping head);

/* A sink that keeps nothing, and aborts if a source breaks the sink's rules. */
void dry_sink_init(struct sink *sink);
