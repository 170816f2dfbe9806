/*
 * The description of a kernel's tracing that opens a trace.dat, and that perf embeds in its files.
 *
 * Each reader takes its part from `in`. It gives -EBADMSG if that is damaged or cut short, and
 * leaves in `reached` the start of the item at fault.
 */
#pragma once

#include "import/tracefs/formats.h"

/* The layout of a page of the kernel's ring buffer. */
struct page_layout {
	unsigned size;
	unsigned commit_size; /* The kernel's long. */
	unsigned data_offset;
};

struct preamble {
	const char *version; /* Borrowed from the input. */
	bool big_endian;
	struct page_layout page; /* All but the size are 0 if the page is not described. */
	struct raw_formats formats;
	const uint8_t *reached;
};

bool preamble_probe(const uint8_t *head, size_t size);

/* From the magic number to the page size. */
int preamble_read_start(struct preamble *preamble, struct cursor *in);

int preamble_read_page(struct preamble *preamble, struct cursor *in);
/* The formats of all subsystems. */
int preamble_read_formats(struct preamble *preamble, struct cursor *in);
/* Both of those, where they follow the start: in perf's files, and before trace.dat version 7. */
int preamble_read_rest(struct preamble *preamble, struct cursor *in);
