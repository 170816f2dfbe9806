#include "store/seal.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "base/file.h"

int log_replay_file(int store, const char *path, struct replay *out, struct error *err)
{
	CLEANUP(buffer_free) struct buffer log = {0};

	*out = (struct replay){0};
	if (file_read(store, path, &log) < 0)
		return error_system(err, "cannot read it");
	uint8_t *padding = buffer_room(&log, COLUMN_PADDING);
	if (!padding)
		return error_memory(err);
	memset(padding, 0, COLUMN_PADDING);
	return log_replay(log.bytes.items, log.bytes.count, out, err);
}

static int write_segment(int store, const struct segment_name *name, const struct buffer *segment,
			 struct error *err)
{
	struct stream_id unique;

	TRY(layout_new_stream(&unique, err));
	struct store_path temporary = layout_stream_path(FOLDER_TEMPORARY, &unique);
	CLEANUP(fd_close) int fd = layout_create_locked(store, temporary.text, false, err);
	TRY(fd);

	int rc = file_write(fd, segment->bytes.items, segment->bytes.count);
	if (rc < 0)
		rc = error_system(err, "cannot write %s", temporary.text);
	else
		rc = layout_publish(store, fd, temporary.text, FOLDER_SEGMENTS,
				    layout_segment_path(FOLDER_SEGMENTS, name, '-', ".seg").text,
				    err);
	if (rc < 0)
		unlinkat(store, temporary.text, 0);
	return rc;
}

/*
 * The segment is durable before the log goes. A crash in between leaves both, and readers take
 * one file of each name.
 */
int seal_log(int store, const struct segment_name *name, struct error *err)
{
	struct store_path path = layout_segment_path(FOLDER_LIVE, name, '-', ".log");
	struct replay replay;

	int rc = log_replay_file(store, path.text, &replay, err);
	/* What follows the damage is kept for whoever wants to rescue it. */
	if (rc == 0 && replay.damage_offset)
		rc = error_set(err, -EBADMSG, "damaged at offset %zu", replay.damage_offset);
	if (rc == 0 && replay.frames)
		rc = write_segment(store, name, &replay.segment, err);
	buffer_free(&replay.segment);
	if (rc == 0 && unlinkat(store, path.text, 0) < 0)
		rc = error_system(err, "cannot remove it");
	return rc < 0 ? error_wrap(err, rc, "sealing %s", path.text) : 0;
}

/* Locks are not trusted across hosts, as a network filesystem may keep them local. */
static int lock_abandoned(int store, const char *folder, const char *name)
{
	struct stream_id stream;
	char path[512];

	if (!layout_parse_stream(name, &stream) || !layout_is_local_stream(&stream))
		return -1;
	snprintf(path, sizeof(path), "%s/%s", folder, name);
	int fd = openat(store, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) == 0)
		return fd;
	close(fd);
	return -1;
}

void seal_abandoned(int store, const char *store_path)
{
	CLEANUP(listing_free) struct listing logs = {0}, temporaries = {0};
	struct error ignored;

	layout_list(store, FOLDER_LIVE, &logs, &ignored);
	VECTOR_EACH(text, &logs.names) {
		struct segment_name name;
		CLEANUP(fd_close) int lock = lock_abandoned(store, FOLDER_LIVE, *text);
		if (lock >= 0 && layout_parse_name(*text, ".log", &name))
			seal_log(store, &name, &ignored);
	}

	layout_list(store, FOLDER_TEMPORARY, &temporaries, &ignored);
	VECTOR_EACH(text, &temporaries.names) {
		CLEANUP(fd_close) int lock = lock_abandoned(store, FOLDER_TEMPORARY, *text);
		const char *path = arena_printf(&temporaries.arena, "%s/" FOLDER_TEMPORARY "/%s",
						store_path, *text);
		if (lock >= 0 && path)
			file_remove_tree(path);
	}
}
