/*
 * Adds up transfers within a tick, so that each process and file get one row. Past its limits, new
 * files merge into (other). A zeroed tally is empty.
 */
#pragma once

#include "collect/bpf/file_report.h"
#include "collect/collector.h"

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
	struct arena arena;
};

/* Both give 0 or -ENOMEM. For the second, `file` is NULL or &resource_other. */
int file_tally_add(struct file_tally *tally, struct resource *process, const struct file_name *name,
		   const struct file_counts *counts);
int file_tally_add_nameless(struct file_tally *tally, struct resource *process,
			    struct resource *file, const struct file_counts *counts);
/* Writes the rows and empties the tally. */
void file_tally_write(struct file_tally *tally, struct collection *into);
void file_tally_free(struct file_tally *tally);
