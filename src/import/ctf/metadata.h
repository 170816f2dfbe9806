/* What a CTF trace's metadata says, in terms that CTF 1.8 and CTF 2 share. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

enum {
	CTF_MAX_METADATA_BYTES = 64 << 20,
	CTF_MAX_DECLARATIONS = 1000000, /* Classes, members and ranges, all together. */
	CTF_MAX_DEPTH = 32,
	CTF_MAX_ALIGN_BITS = 1 << 16,
	CTF_UUID_SIZE = 16,
};

#define CTF_MAX_FIELD_BITS (UINT64_C(1) << 31)
#define CTF_VARIES UINT64_MAX

/* The parts of a packet and of an event, in the order that they lie. */
enum ctf_scope {
	CTF_PACKET_HEADER,
	CTF_PACKET_CONTEXT,
	CTF_EVENT_HEADER,
	CTF_COMMON_CONTEXT,
	CTF_EVENT_CONTEXT,
	CTF_PAYLOAD,
	CTF_SCOPE_COUNT,
};

/* What a field means to the decoder itself. */
enum ctf_role {
	CTF_MAGIC,
	CTF_UUID,
	CTF_STREAM_CLASS,
	CTF_STREAM_ID,
	CTF_TOTAL_BITS,
	CTF_CONTENT_BITS,
	CTF_CLOCK,
	CTF_END_CLOCK,
	CTF_DISCARDED,
	CTF_SEQUENCE,
	CTF_CPU,
	CTF_EVENT_CLASS,
	CTF_THREAD_NAME,
	CTF_ROLE_COUNT,
};

enum ctf_kind {
	CTF_INTEGER, /* Up to 64 bits; booleans, enumerations and bit maps too. */
	CTF_OPAQUE,  /* Bits that are only ever skipped, such as a floating-point number's. */
	CTF_VARINT,
	CTF_STRING, /* Ends with a zero unit of `length` bytes. */
	CTF_ARRAY,  /* Blobs and counted strings are arrays of bytes. */
	CTF_STRUCT,
	CTF_VARIANT,
	CTF_OPTIONAL, /* A variant of one option, which is empty if that is not selected. */
};

enum ctf_order {
	CTF_NATIVE,
	CTF_LITTLE,
	CTF_BIG,
};

/* Where the length of an array or the selector of a variant is. */
struct ctf_location {
	enum {
		CTF_FROM_SCOPE,
		CTF_FROM_PARENT,  /* The structure that holds the field which asks. */
		CTF_FROM_NEAREST, /* The same, then those around it, then earlier scopes. */
	} origin;
	enum ctf_scope scope;
	size_t length;
	const char *path[]; /* NULL goes up to the enclosing structure. */
};

/* Inclusive. */
struct ctf_range {
	int128_t low;
	int128_t high;
	const char *label;
};

struct ctf_ranges {
	const struct ctf_range *items;
	size_t count;
};

struct ctf_member {
	const char *name;
	const struct ctf_class *class;
	/* What selects an option. Without any, the selector's label of the same name does. */
	struct ctf_ranges ranges;
};

/* Classes are shared through aliases, and never change once made. */
struct ctf_class {
	uint8_t kind;
	uint8_t order;
	uint8_t depth;
	bool is_signed;
	bool reversed; /* Its bits lie in the opposite order to its bytes. */
	uint16_t roles;
	uint32_t align_bits;
	uint64_t bits; /* Or CTF_VARIES. */
	uint64_t length;
	const char *clock;
	const struct ctf_class *element;
	const struct ctf_location *location;
	const struct ctf_member *members;
	size_t member_count;
	struct ctf_ranges labels;
};

struct ctf_clock {
	const char *name;
	const char *uuid; /* May be NULL. */
	uint64_t frequency;
	int128_t offset_s;
	int128_t offset_cycles;
	bool from_epoch;
};

/* In this and the next, an absent scope is NULL. */
struct ctf_stream_class {
	uint64_t id;
	const char *clock;
	const struct ctf_class *packet_context;
	const struct ctf_class *event_header;
	const struct ctf_class *common_context;
};

struct ctf_event_class {
	uint64_t id;
	uint64_t stream_id;
	const char *name;
	const struct ctf_class *context;
	const struct ctf_class *payload;
};

struct ctf_metadata {
	struct arena arena;
	size_t declarations;
	bool roles_by_name; /* CTF 1.8 has no other way. */
	bool has_uuid;
	uint8_t uuid[CTF_UUID_SIZE];
	enum ctf_order order;
	const struct ctf_class *packet_header;
	VECTOR(struct ctf_clock) clocks;
	VECTOR(struct ctf_stream_class) streams;
	VECTOR(struct ctf_event_class) events;
	/* From the environment; NULL where it is silent. */
	const char *domain;
	const char *tracer;
	const char *host;
	const char *release;
	const char *machine;
};

/* Whether a file that begins so is metadata, of either version, plain or in packets. */
bool ctf_metadata_probe(const uint8_t *bytes, size_t size);
/* `out` must be zeroed, and freed even after a failure. It does not borrow the bytes. */
int ctf_metadata_parse(const uint8_t *bytes, size_t size, struct ctf_metadata *out,
		       struct error *err);
void ctf_metadata_free(struct ctf_metadata *metadata);

/* The rest is for the two parsers. */

int ctf_parse_tsdl(const char *text, size_t size, struct ctf_metadata *out, struct error *err);
int ctf_parse_json(const char *text, size_t size, struct ctf_metadata *out, struct error *err);

/* Counts one declaration against the limit. */
int ctf_declare(struct ctf_metadata *metadata, struct error *err);
/*
 * Checks a draft, works out the size, alignment and depth of a compound, and keeps a copy of it
 * and of its members. `align_bits` is the least that the class asks for. NULL on failure.
 */
const struct ctf_class *ctf_class_make(struct ctf_metadata *metadata, struct ctf_class draft,
				       struct error *err);
/* Keeps the value if it is one of those above. */
int ctf_set_environment(struct ctf_metadata *metadata, const char *key, const char *value,
			struct error *err);

static inline uint64_t ctf_align(uint64_t bits, uint64_t align_bits)
{
	return (bits + align_bits - 1) & -align_bits;
}

/* The size of a structure of `bits` once a member is added to it. */
static inline uint64_t ctf_append(uint64_t bits, const struct ctf_class *member)
{
	if (bits == CTF_VARIES || member->bits == CTF_VARIES)
		return CTF_VARIES;
	return ctf_align(bits, member->align_bits) + member->bits;
}
