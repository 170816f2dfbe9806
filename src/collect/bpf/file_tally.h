/*
 * Adds up transfers within a tick, so that each process and file get one row. Past its limits, new
 * files merge into (other). A zeroed tally is empty.
 */
#pragma once

#include "collect/bpf/file_report.h"
#include "collect/collector.h"

enum { FILE_RECENT_NAMES = 1 << 17 };

struct file_name {
	uint16_t size;	     /* Of the text, with its NUL. */
	uint16_t mount_size; /* So much of the text is the mount point; 0 if that is unknown. */
	char text[];
};

struct file_row {
	struct tuple tuple;
	struct file_counts counts;
};

struct file_tally {
	struct intern names;
	VECTOR(struct resource *) files; /* By name. */
	struct intern mount_points;
	VECTOR(struct resource *) mounts; /* By mount point. */
	struct intern pairs;
	VECTOR(struct file_row) rows; /* By pair. */
	struct map rows_by_process;
	struct arena arena;

	/* These outlast the tick. */
	uint16_t recent[FILE_RECENT_NAMES]; /* Parts of the names' hashes, by another part. */
	int64_t debt_ns; /* The time that it takes to pay off the new names so far. */
};

/* Both give 0 or -ENOMEM. For the second, `file` is NULL or &resource_other. */
int file_tally_add(struct file_tally *tally, struct resource *process, const struct file_name *name,
		   const struct file_counts *counts);
int file_tally_add_nameless(struct file_tally *tally, struct resource *process,
			    struct resource *file, const struct file_counts *counts);
/* Writes the rows of a tick that has ended, and forgets them. */
void file_tally_write(struct file_tally *tally, struct collection *into, struct span tick);
void file_tally_free(struct file_tally *tally);
