/* Reads a trace whose metadata and files have been found. */
#pragma once

#include "import/ctf/packet.h"
#include "import/importer.h"

enum { CTF_MAX_STREAMS = 8192 };

/* Sorts the files into streams, and sends all their events to import->feed in order of time. */
int ctf_trace_read(struct import *import, const struct ctf_program *program,
		   const struct ctf_file *files, size_t file_count, struct error *err);
