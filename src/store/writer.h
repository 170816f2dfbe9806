/* Appends one stream to a store, which it creates if need be. Any number may do so at once. */
#pragma once

#include "model/sink.h"
#include "store/layout.h"

struct store_writer;

/*
 * A live stream: readers see each span as soon as it is covered, and a crash keeps it.
 * The schema must outlive the writer; NULL is the built-in one.
 */
int store_writer_open_live(const char *path, const struct schema *schema, struct store_writer **out,
			   struct error *err);

/*
 * A stream that appears whole when it is finished, or not at all, whatever kills the process.
 * An id that the store already has makes finishing change nothing. NULL picks a random id.
 */
int store_writer_open_batch(const char *path, const struct schema *schema,
			    const struct stream_id *id, struct store_writer **out,
			    struct error *err);

struct sink *store_writer_sink(struct store_writer *writer);
const struct stream_id *store_writer_id(const struct store_writer *writer);
/* Sets a batch stream's id, for one that is known only once its input has been read. */
void store_writer_set_id(struct store_writer *writer, const struct stream_id *id);

/* Seals the stream. Gives 1 if the store already had it. */
int store_writer_finish(struct store_writer *writer, struct error *err);
/* Frees the writer and clears the pointer. An unfinished batch stream is discarded. */
void store_writer_drop(struct store_writer **pointer);

/* Whether the store holds a finished batch stream with this id. */
bool store_has_batch(const char *path, const struct stream_id *id);
