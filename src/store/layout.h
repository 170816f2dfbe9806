/* The folders and file names of a store. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#define FOLDER_LIVE "live"	   /* Logs. */
#define FOLDER_SEGMENTS "segments" /* Sealed logs. */
#define FOLDER_BATCHES "batches"   /* One folder of segments for each batch stream. */
#define FOLDER_TEMPORARY "tmp"

struct stream_id {
	uint8_t bytes[16];
};

/* A segment has the name of the log that it came from. */
struct segment_name {
	struct stream_id stream;
	uint32_t sequence;
};

struct store_path {
	char text[128];
};

/* FOLDER/STREAM */
struct store_path layout_stream_path(const char *folder, const struct stream_id *stream);
/* FOLDER/STREAM, then `separator`, the sequence number and `suffix`. */
struct store_path layout_segment_path(const char *folder, const struct segment_name *name,
				      char separator, const char *suffix);
/* Reads the last part of such a path. A batch's segments take their stream from their folder. */
bool layout_parse_stream(const char *text, struct stream_id *out);
bool layout_parse_name(const char *text, const char *suffix, struct segment_name *out);

/* A new id, whose first bytes stand for this host. */
int layout_new_stream(struct stream_id *out, struct error *err);
bool layout_is_local_stream(const struct stream_id *stream);

/* Each gives a descriptor of the store's folder. Opening gives -ENOENT where there is no store. */
int layout_create(const char *path, struct error *err);
int layout_open(const char *path, struct error *err);

/* The names in a folder, but for hidden ones. A missing folder is empty. */
struct listing {
	VECTOR(const char *) names;
	struct arena arena;
};

int layout_list(int store, const char *folder, struct listing *out, struct error *err);
void listing_free(struct listing *listing);

/*
 * Creates a file or a folder, and gives a descriptor that holds its lock. Whatever is unlocked
 * under live/ or tmp/ was left by a writer that died.
 */
int layout_create_locked(int store, const char *path, bool folder, struct error *err);
/* Syncs `fd`, renames its path into `folder`, and syncs that. */
int layout_publish(int store, int fd, const char *from, const char *folder, const char *to,
		   struct error *err);
