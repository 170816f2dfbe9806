#include "import/ctf/tsdl.h"

bool tsdl_check(struct tsdl *in, int rc)
{
	if (rc < 0 && in->rc == 0) {
		size_t line = 1;
		for (const char *at = in->start; at < in->token_start; at++)
			line += *at == '\n';
		in->rc = error_wrap(in->err, rc, "line %zu", line);
		in->token = TSDL_END;
		in->token_start = in->at = in->end;
	}
	return in->rc == 0;
}

bool tsdl_check_memory(struct tsdl *in, bool got)
{
	return in->rc == 0 && (got || tsdl_check(in, error_memory(in->err)));
}

static bool begins(const struct tsdl *in, const char *text)
{
	return (size_t)(in->end - in->at) >= strlen(text) && !memcmp(in->at, text, strlen(text));
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool is_word_part(char c)
{
	return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || is_digit(c);
}

static void skip_past(struct tsdl *in, const char *ending)
{
	const char *found = memmem(in->at + 2, in->end - in->at - 2, ending, strlen(ending));

	in->at = found ? found + strlen(ending) : in->end;
}

static void skip_blanks(struct tsdl *in)
{
	for (;;) {
		const char *at = in->at;
		while (at < in->end && (unsigned char)*at <= ' ')
			at++;
		in->at = at;
		if (begins(in, "/*"))
			skip_past(in, "*/");
		else if (begins(in, "//"))
			skip_past(in, "\n");
		else
			return;
	}
}

static void read_number(struct tsdl *in)
{
	char digits[32];
	size_t size = MIN((size_t)(in->at - in->token_start), sizeof(digits) - 1);
	char *rest;

	memcpy(digits, in->token_start, size);
	digits[size] = '\0';
	errno = 0;
	in->number = strtoull(digits, &rest, 0);
	if (errno || size == sizeof(digits) - 1 || (*rest && rest[strspn(rest, "uUlL")]))
		tsdl_fail(in, "%s is no number of up to 64 bits", digits);
}

static void skip_text(struct tsdl *in)
{
	char quote = *in->at++;

	while (in->at < in->end && *in->at != quote)
		in->at += *in->at == '\\' && in->end - in->at > 1 ? 2 : 1;
	if (in->at == in->end)
		tsdl_fail(in, "a string does not end");
	else
		in->at++;
}

void tsdl_next(struct tsdl *in)
{
	skip_blanks(in);
	const char *at = in->token_start = in->at;
	if (at == in->end) {
		in->token = TSDL_END;
	} else if (is_word_part(*at)) {
		in->token = is_digit(*at) ? TSDL_NUMBER : TSDL_WORD;
		while (at < in->end && is_word_part(*at))
			at++;
		in->at = at;
		if (in->token == TSDL_NUMBER)
			read_number(in);
	} else if (*at == '"' || *at == '\'') {
		in->token = TSDL_TEXT;
		skip_text(in);
	} else if (begins(in, ":=")) {
		in->token = TSDL_DEFINE;
		in->at += 2;
	} else if (begins(in, "...")) {
		in->token = TSDL_DOTS;
		in->at += 3;
	} else {
		in->token = (unsigned char)*in->at++;
	}
}

int tsdl_peek(const struct tsdl *in)
{
	struct error ignored;
	struct tsdl ahead = *in;

	ahead.err = &ignored;
	tsdl_next(&ahead);
	return ahead.token;
}

static void fail_expecting(struct tsdl *in, const char *wanted)
{
	if (in->token == TSDL_END)
		tsdl_fail(in, "the text ends where %s should be", wanted);
	else
		tsdl_fail(in, "%.*s stands where %s should be",
			  (int)MIN(in->at - in->token_start, 40), in->token_start, wanted);
}

void tsdl_expect(struct tsdl *in, int token)
{
	if (!tsdl_accept(in, token))
		fail_expecting(in, token == TSDL_DEFINE ? "':='" : (char[]){'\'', token, '\'', 0});
}

void tsdl_append(struct tsdl *in, struct tsdl_name *name, char separator)
{
	size_t size = in->at - in->token_start;

	if (in->token != TSDL_WORD && in->token != '*') {
		fail_expecting(in, "a name");
	} else if (name->size + (name->size > 0) + size > TSDL_MAX_NAME) {
		tsdl_fail(in, "a name is longer than the limit of %d bytes", TSDL_MAX_NAME);
	} else {
		if (name->size)
			name->text[name->size++] = separator;
		memcpy(name->text + name->size, in->token_start, size);
		name->size += size;
		tsdl_next(in);
	}
	name->text[name->size] = '\0';
}

void tsdl_word(struct tsdl *in, struct tsdl_name *out)
{
	out->size = 0;
	tsdl_append(in, out, ' ');
}

/* Only names are ever used, so any escape stands for the character after its backslash. */
static void unquote(struct tsdl *in, struct tsdl_name *out)
{
	for (const char *at = in->token_start + 1; at < in->at - 1 && out->size < TSDL_MAX_NAME;) {
		at += *at == '\\';
		out->text[out->size++] = *at++;
	}
	out->text[out->size] = '\0';
	tsdl_next(in);
}

void tsdl_value(struct tsdl *in, struct tsdl_value *out)
{
	bool negative = tsdl_accept(in, '-');

	if (!negative)
		tsdl_accept(in, '+');
	out->is_number = in->token == TSDL_NUMBER;
	out->number = 0;
	out->name.size = 0;
	out->name.text[0] = '\0';
	if (out->is_number) {
		out->number = negative ? -(int128_t)in->number : (int128_t)in->number;
		tsdl_next(in);
	} else if (negative) {
		fail_expecting(in, "a number");
	} else if (in->token == TSDL_TEXT) {
		unquote(in, &out->name);
	} else {
		do
			tsdl_append(in, &out->name, '.');
		while (tsdl_accept(in, '.'));
	}
}

uint64_t tsdl_unsigned(struct tsdl *in, const struct tsdl_value *value, uint64_t most)
{
	if (value->is_number && value->number >= 0 && value->number <= most)
		return value->number;
	tsdl_fail(in, "a number from 0 to %llu is needed", (unsigned long long)most);
	return 0;
}

const char *tsdl_keep(struct tsdl *in, const void *bytes, size_t size)
{
	const char *copy = in->rc < 0 ? NULL : arena_copy(&in->metadata->arena, bytes, size);

	return tsdl_check_memory(in, copy) ? copy : NULL;
}
