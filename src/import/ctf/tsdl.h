/*
 * The parts of the parser of TSDL, which is CTF 1.8's metadata language.
 *
 * Failure is sticky: the first one keeps its message, and from then on the input seems to have
 * ended. A function that gives a pointer gives NULL only after a failure.
 */
#pragma once

#include "base/intern.h"
#include "import/ctf/metadata.h"

enum { TSDL_MAX_NAME = 255 };

/* Other punctuation stands for itself. */
enum tsdl_token {
	TSDL_END,
	TSDL_WORD,
	TSDL_NUMBER,
	TSDL_TEXT,
	TSDL_DEFINE, /* := */
	TSDL_DOTS,   /* ... */
};

/* A binding that a later one hides until that one's scope ends. */
struct tsdl_hidden {
	size_t name;
	const struct ctf_class *class;
};

struct tsdl {
	const char *start;
	const char *at; /* After the token. */
	const char *end;
	int token;
	const char *token_start;
	uint64_t number;
	int rc;
	struct error *err;
	struct ctf_metadata *metadata;
	unsigned depth;
	struct intern names;
	VECTOR(const struct ctf_class *) bound; /* By the name's number. */
	VECTOR(struct tsdl_hidden) hidden;
};

struct tsdl_name {
	size_t size;
	char text[TSDL_MAX_NAME + 1];
};

/* A number, or else a string or dotted words. A long string is cut. */
struct tsdl_value {
	bool is_number;
	int128_t number;
	struct tsdl_name name;
};

/* tsdl_tokens.c */

#define tsdl_fail(in, ...) tsdl_check(in, (in)->rc ?: error_set((in)->err, -EINVAL, __VA_ARGS__))
/* Takes on the failure of a call that has set the message. True if there was none. */
bool tsdl_check(struct tsdl *in, int rc);
/* The same for a call that can only run out of memory. */
bool tsdl_check_memory(struct tsdl *in, bool got);
void tsdl_next(struct tsdl *in);
/* The token after this one. */
int tsdl_peek(const struct tsdl *in);
void tsdl_expect(struct tsdl *in, int token);
/* Moves the token to the end of the name, after the separator unless it is the first. */
void tsdl_append(struct tsdl *in, struct tsdl_name *name, char separator);
void tsdl_word(struct tsdl *in, struct tsdl_name *out);
void tsdl_value(struct tsdl *in, struct tsdl_value *out);
/* The value, which must be a number from 0 to `most`. */
uint64_t tsdl_unsigned(struct tsdl *in, const struct tsdl_value *value, uint64_t most);
const char *tsdl_keep(struct tsdl *in, const void *bytes, size_t size);

static inline bool tsdl_accept(struct tsdl *in, int token)
{
	if (in->token != token)
		return false;
	tsdl_next(in);
	return true;
}

static inline bool tsdl_is(const struct tsdl *in, const char *word)
{
	return in->token == TSDL_WORD && (size_t)(in->at - in->token_start) == strlen(word) &&
	       !memcmp(in->token_start, word, strlen(word));
}

static inline bool tsdl_accept_word(struct tsdl *in, const char *word)
{
	return tsdl_is(in, word) && tsdl_accept(in, TSDL_WORD);
}

/* True at the brace that closes a block, which it takes, and after a failure. */
static inline bool tsdl_block_ends(struct tsdl *in)
{
	if (in->token == TSDL_END)
		tsdl_expect(in, '}');
	return in->rc < 0 || tsdl_accept(in, '}');
}

static inline bool tsdl_named(const struct tsdl_name *name, const char *text)
{
	return name->size == strlen(text) && !memcmp(name->text, text, name->size);
}

/* tsdl_types.c */

const struct ctf_class *tsdl_type(struct tsdl *in);
/* Reads a typedef or a typealias with its semicolon, if one begins here. */
bool tsdl_alias(struct tsdl *in);
enum ctf_order tsdl_order(struct tsdl *in, const struct tsdl_value *value);
/* Lets "env.NAME" be the length of an array. */
void tsdl_bind_length(struct tsdl *in, const struct tsdl_name *name, uint64_t length);
/* Forgets the names that were bound since in->hidden.count was `scope`. */
void tsdl_leave_scope(struct tsdl *in, size_t scope);
