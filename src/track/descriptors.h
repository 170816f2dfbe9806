/* Descriptor tables, and the open files in them. A NULL file is one that the trace does not name.
 */
#pragma once

#include "base/map.h"
#include "model/sink.h"

/* What all tables and files may take together. Past it, new descriptors are unknown. */
struct fd_budget {
	size_t bytes;
	bool exceeded;
};

enum file_kind {
	FILE_PATH,
	FILE_SOCKET,
	FILE_SPECIAL, /* A pipe, an eventfd or the like. */
};

struct open_file {
	unsigned holds;
	enum file_kind kind;
	size_t size;
	uint64_t user; /* The serial of the process in the tuple. */
	struct tuple tuple;
	struct resource resource;
	char name[]; /* Empty if unknown. */
};

struct fd_table {
	unsigned holds;
	struct map entries; /* The file, plus 1 to close it on exec. */
};

struct open_file *file_new(struct fd_budget *budget, enum file_kind kind, const char *name,
			   size_t size);
/* Resolves a path against a directory, which may be NULL, without "." or "..". */
struct open_file *file_at(struct fd_budget *budget, const struct open_file *directory,
			  const char *path, size_t size);
void file_release(struct fd_budget *budget, struct open_file *file);
/* Sockets have room for the longest address. */
void file_set_peer(struct open_file *socket, const char *peer);

static inline struct open_file *file_hold(struct open_file *file)
{
	if (file)
		file->holds++;
	return file;
}

/* A NULL table is empty. */
static inline struct open_file *table_get(const struct fd_table *table, int32_t fd)
{
	return table ? (struct open_file *)(uintptr_t)(map_get(&table->entries, fd) & ~UINT64_C(1))
		     : NULL;
}

/* Takes over a hold on the file. Setting NULL closes the descriptor. */
void table_set(struct fd_budget *budget, struct fd_table **table, int32_t fd,
	       struct open_file *file, bool close_on_exec);
void table_close_range(struct fd_budget *budget, struct fd_table *table, uint32_t first,
		       uint32_t last, bool on_exec);
void table_exec(struct fd_budget *budget, struct fd_table **table);
struct fd_table *table_copy(struct fd_budget *budget, const struct fd_table *table);
/* Gives another hold on the table, which it creates if need be. */
struct fd_table *table_share(struct fd_table **table);
void table_release(struct fd_budget *budget, struct fd_table *table);
