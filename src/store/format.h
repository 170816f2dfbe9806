/* The structures on disk. docs/store-format.md describes every byte. */
#pragma once

#include "base/clock.h"
#include "model/schema.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "structures are stored as they are");

enum {
	FORMAT_VERSION = 1,
	LEAF_MAX_ROWS = 4096,
	TREE_FAN_OUT = 16,
	TREE_MAX_HEIGHT = 12,
	/* Bounds what a few damaged bytes can make a reader allocate. */
	TABLE_MAX_ROWS = 1 << 24,
};

#define SEGMENT_MAGIC "totupseg"
#define LOG_MAGIC "totuplog"

struct file_header {
	char magic[8];
	uint32_t version;
	uint32_t inverse_version; /* Tells a newer file from a damaged one. */
};

/* Points at a block. A size of 0 means that there is none. */
struct block_ref {
	uint64_t offset;
	uint32_t size;
	uint32_t count;	   /* Of rows or nodes. */
	uint64_t checksum; /* XXH3-64. */
};

/* A leaf has no children, and its rows as data. Any other node may have a summary as data. */
struct node {
	struct span span; /* Holds every row below, whole. */
	struct block_ref data;
	struct block_ref children;
};

struct segment_footer {
	struct block_ref directory;
	char magic[8];
};

struct frame_header {
	uint32_t size;
	uint32_t inverse_size; /* Tells a frame that is still being written from a damaged one. */
	uint64_t checksum;
};

enum frame_section {
	SECTION_MANIFEST = 1,
	SECTION_STRINGS,
	SECTION_TABLE,
	SECTION_ROWS,
	SECTION_HOLDS,
};

/* A resource's id is its row plus RESOURCE_FIRST. A text is an offset plus 1, or 0 if unknown. */
enum { RESOURCE_NOBODY, RESOURCE_MERGED, RESOURCE_FIRST };

enum {
	RESOURCE_PARENT,
	RESOURCE_NUMBER,
	RESOURCE_BIRTH,
	RESOURCE_SINCE,
	RESOURCE_TEXT,
	RESOURCE_COLUMNS = RESOURCE_TEXT + RESOURCE_MAX_TEXTS,
};
enum { TUPLE_FROM, TUPLE_TO };
enum { COVER_START, COVER_END };

/* A kind's resources are in the table of that number. The host has none, so covers take its. */
enum { TABLE_COVERS = KIND_HOST, TABLE_ID_LIMIT = SCHEMA_MAX_KINDS * (SCHEMA_MAX_KINDS + 1) };

static inline unsigned tuple_table_id(const struct metric_def *metric)
{
	return SCHEMA_MAX_KINDS * (metric->from + 1) + metric->to;
}

static inline unsigned table_width(unsigned id)
{
	return id == TABLE_COVERS || id >= SCHEMA_MAX_KINDS ? 2 : RESOURCE_COLUMNS;
}

/* The columns of a summary. A counter's has only the first two. */
enum {
	SUMMARY_TUPLE,
	SUMMARY_SUM,
	SUMMARY_SUM_HIGH,
	SUMMARY_WEIGHT,
	SUMMARY_MIN,
	SUMMARY_MAX,
	SUMMARY_COLUMNS,
};

static inline unsigned summary_width(enum metric_type type)
{
	return type == TYPE_COUNTER ? 2 : SUMMARY_COLUMNS;
}

static inline struct file_header file_header_of(const char magic[8])
{
	struct file_header header = {.version = FORMAT_VERSION,
				     .inverse_version = ~(uint32_t)FORMAT_VERSION};

	__builtin_memcpy(header.magic, magic, sizeof(header.magic));
	return header;
}

/* Gives -EBADMSG for damage, and -EPROTONOSUPPORT for another version. */
int file_header_check(const uint8_t *bytes, size_t size, const char magic[8], struct error *err);
int refuse_version(unsigned version, struct error *err);
