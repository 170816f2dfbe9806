/*
 * The parts of the parser of CTF 2's metadata. As with TSDL, the first failure is sticky, and
 * what is read after it has harmless values.
 */
#pragma once

#include <json-c/json.h>

#include "base/intern.h"
#include "import/ctf/metadata.h"

struct fragments {
	int rc;
	struct error *err;
	struct ctf_metadata *metadata;
	struct intern alias_names;
	VECTOR(const struct ctf_class *) aliases; /* By the name's number. */
};

/* json_values.c. The type of a property is checked; only an optional one may be absent. */

#define fragment_fail(in, ...) ((in)->rc = (in)->rc ?: error_set((in)->err, -EINVAL, __VA_ARGS__))
/* True if nothing has failed, memory included. */
bool fragment_check_memory(struct fragments *in, bool got);
/* Counts a declaration. True if nothing has failed. */
bool fragment_declare(struct fragments *in);
json_object *fragment_optional(struct fragments *in, json_object *object, const char *key,
			       json_type type);
json_object *fragment_required(struct fragments *in, json_object *object, const char *key,
			       json_type type);
/* A NULL fallback makes the property required. The text is borrowed, and never NULL. */
const char *fragment_text(struct fragments *in, json_object *object, const char *key,
			  const char *fallback);
uint64_t fragment_unsigned(struct fragments *in, json_object *object, const char *key,
			   uint64_t fallback);
int128_t fragment_integer(struct fragments *in, json_object *value);
/* Which of the names, of which some may be NULL, the text is. */
size_t fragment_choose(struct fragments *in, const char *text, const char *const *names,
		       size_t count);
const char *fragment_keep(struct fragments *in, const char *text);

/* 0 for an absent array, and after a failure. */
static inline size_t fragment_count(const struct fragments *in, json_object *array)
{
	return array && in->rc == 0 ? json_object_array_length(array) : 0;
}

/* json_classes.c */

/* The class in a property, which may name an alias. NULL if it is absent, or on failure. */
const struct ctf_class *fragment_class(struct fragments *in, json_object *object, const char *key);
void fragment_alias(struct fragments *in, json_object *fragment);
