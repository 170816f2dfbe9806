#include <stdio.h>
#include <strings.h>

#include "import/ctf/tsdl.h"

static const struct ctf_class *make(struct tsdl *in, struct ctf_class draft)
{
	const struct ctf_class *class =
		in->rc < 0 ? NULL : ctf_class_make(in->metadata, draft, in->err);

	return tsdl_check(in, class ? 0 : -EINVAL) ? class : NULL;
}

static bool declare(struct tsdl *in)
{
	return in->rc == 0 && tsdl_check(in, ctf_declare(in->metadata, in->err));
}

/* Where the name's class is kept, until the next call. */
static const struct ctf_class **binding(struct tsdl *in, const char *name)
{
	int64_t number = intern_add(&in->names, name, strlen(name));

	if (!tsdl_check_memory(in, number >= 0 && vector_extend(&in->bound, number + 1) == 0))
		return NULL;
	return &in->bound.items[number];
}

static void bind(struct tsdl *in, const char *name, const struct ctf_class *class)
{
	const struct ctf_class **place = declare(in) ? binding(in, name) : NULL;

	if (!place)
		return;
	struct tsdl_hidden hidden = {.name = place - in->bound.items, .class = *place};
	tsdl_check_memory(in, vector_push(&in->hidden, hidden) == 0);
	*place = class;
}

static const struct ctf_class *look_up(struct tsdl *in, const char *name)
{
	const struct ctf_class **place = binding(in, name);

	if (place && !*place)
		tsdl_fail(in, "%s is not declared", name);
	return place ? *place : NULL;
}

void tsdl_leave_scope(struct tsdl *in, size_t scope)
{
	while (in->hidden.count > scope) {
		const struct tsdl_hidden *hidden = &in->hidden.items[--in->hidden.count];
		in->bound.items[hidden->name] = hidden->class;
	}
}

void tsdl_bind_length(struct tsdl *in, const struct tsdl_name *name, uint64_t length)
{
	char key[sizeof("env.") + TSDL_MAX_NAME];
	struct ctf_class holder = {.kind = CTF_STRUCT, .align_bits = 1, .length = length};

	snprintf(key, sizeof(key), "env.%s", name->text);
	bind(in, key, make(in, holder));
}

/* Writers put an underscore before a field's name, lest it be a keyword. */
static const char *keep_bare(struct tsdl *in, const char *name, size_t size)
{
	bool marked = size > 0 && name[0] == '_';

	return tsdl_keep(in, name + marked, size - marked);
}

static const struct ctf_location *locate(struct tsdl *in, const char *path)
{
	static const char *const prefixes[CTF_SCOPE_COUNT] = {
		[CTF_PACKET_HEADER] = "trace.packet.header.",
		[CTF_PACKET_CONTEXT] = "stream.packet.context.",
		[CTF_EVENT_HEADER] = "stream.event.header.",
		[CTF_COMMON_CONTEXT] = "stream.event.context.",
		[CTF_EVENT_CONTEXT] = "event.context.",
		[CTF_PAYLOAD] = "event.fields.",
	};
	struct ctf_location head = {.origin = CTF_FROM_NEAREST, .length = 1};

	for (int scope = 0; scope < CTF_SCOPE_COUNT && head.origin != CTF_FROM_SCOPE; scope++) {
		if (strncmp(path, prefixes[scope], strlen(prefixes[scope])) == 0) {
			head.origin = CTF_FROM_SCOPE;
			head.scope = scope;
			path += strlen(prefixes[scope]);
		}
	}
	for (const char *at = path; *at; at++)
		head.length += *at == '.';

	struct ctf_location *location =
		arena_alloc(&in->metadata->arena, sizeof(head) + head.length * sizeof(*head.path));
	if (!tsdl_check_memory(in, location))
		return NULL;
	*location = head;
	for (size_t i = 0; i < head.length && declare(in); i++) {
		size_t size = strcspn(path, ".");
		location->path[i] = keep_bare(in, path, size);
		path += size + 1;
	}
	return location;
}

enum ctf_order tsdl_order(struct tsdl *in, const struct tsdl_value *value)
{
	if (tsdl_named(&value->name, "le"))
		return CTF_LITTLE;
	if (tsdl_named(&value->name, "be") || tsdl_named(&value->name, "network"))
		return CTF_BIG;
	if (!tsdl_named(&value->name, "native"))
		tsdl_fail(in, "a byte order is le, be, network or native");
	return CTF_NATIVE;
}

static void set_attribute(struct tsdl *in, struct ctf_class *draft, const struct tsdl_name *key,
			  const struct tsdl_value *value)
{
	static const char clock[] = "clock.";
	const char *text = value->name.text;

	if (tsdl_named(key, "size"))
		draft->bits = tsdl_unsigned(in, value, UINT32_MAX);
	else if (tsdl_named(key, "exp_dig") || tsdl_named(key, "mant_dig"))
		draft->bits += tsdl_unsigned(in, value, UINT16_MAX);
	else if (tsdl_named(key, "align"))
		draft->align_bits = tsdl_unsigned(in, value, UINT32_MAX);
	else if (tsdl_named(key, "signed"))
		draft->is_signed = value->number != 0 || strcasecmp(text, "true") == 0;
	else if (tsdl_named(key, "byte_order"))
		draft->order = tsdl_order(in, value);
	else if (tsdl_named(key, "map") && strncmp(text, clock, strlen(clock)) == 0)
		draft->clock =
			tsdl_keep(in, text + strlen(clock), strcspn(text + strlen(clock), "."));
}

static const struct ctf_class *read_basic(struct tsdl *in, enum ctf_kind kind)
{
	struct ctf_class draft = {.kind = kind, .length = 1};
	struct tsdl_name key;
	struct tsdl_value value;

	if (kind != CTF_STRING || in->token == '{') {
		tsdl_expect(in, '{');
		while (!tsdl_block_ends(in)) {
			tsdl_word(in, &key);
			tsdl_expect(in, '=');
			tsdl_value(in, &value);
			set_attribute(in, &draft, &key, &value);
			tsdl_expect(in, ';');
		}
	}
	if (!draft.align_bits)
		draft.align_bits = draft.bits % 8 ? 1 : 8;
	return make(in, draft);
}

static int128_t read_bound(struct tsdl *in)
{
	struct tsdl_value value;

	tsdl_value(in, &value);
	if (!value.is_number)
		tsdl_fail(in, "a label's value must be a number");
	return value.number;
}

static const struct ctf_class *read_enum(struct tsdl *in)
{
	CLEANUP(vector_free) VECTOR(struct ctf_range) labels = {0};
	const struct ctf_class *container =
		tsdl_accept(in, ':') ? tsdl_type(in) : look_up(in, "int");
	struct ctf_range range = {.high = -1};

	tsdl_expect(in, '{');
	while (!tsdl_block_ends(in) && declare(in)) {
		struct tsdl_value label;
		tsdl_value(in, &label);
		range.label = keep_bare(in, label.name.text, label.name.size);
		range.low = tsdl_accept(in, '=') ? read_bound(in) : range.high + 1;
		range.high = tsdl_accept(in, TSDL_DOTS) ? read_bound(in) : range.low;
		tsdl_check_memory(in, vector_push(&labels, range) == 0);
		if (in->token != '}')
			tsdl_expect(in, ',');
	}
	if (!container)
		return NULL;
	if (container->kind != CTF_INTEGER)
		tsdl_fail(in, "an enumeration must be of integers");

	struct ctf_class draft = *container;
	draft.labels.items =
		(const void *)tsdl_keep(in, labels.items, labels.count * sizeof(range));
	draft.labels.count = labels.count;
	return make(in, draft);
}

static bool descend(struct tsdl *in)
{
	if (++in->depth > 2 * CTF_MAX_DEPTH)
		tsdl_fail(in, "fields nest deeper than the limit of %d", CTF_MAX_DEPTH);
	return in->rc == 0;
}

/* The brackets after a declarator's name, of which the first is the outermost. */
static const struct ctf_class *read_lengths(struct tsdl *in, const struct ctf_class *element)
{
	struct ctf_class draft = {.kind = CTF_ARRAY, .align_bits = 1};
	struct tsdl_value length;

	if (!tsdl_accept(in, '['))
		return element;
	tsdl_value(in, &length);
	if (length.is_number) {
		draft.length = tsdl_unsigned(in, &length, UINT64_MAX);
	} else if (strncmp(length.name.text, "env.", strlen("env.")) == 0) {
		const struct ctf_class *holder = look_up(in, length.name.text);
		draft.length = holder ? holder->length : 0;
	} else {
		draft.location = locate(in, length.name.text);
	}
	tsdl_expect(in, ']');
	if (descend(in))
		draft.element = read_lengths(in, element);
	in->depth--;
	return make(in, draft);
}

/* As in GNU C, a bit field follows on from `offset` if it fits in what is left of its unit. */
static const struct ctf_class *read_bit_field(struct tsdl *in, const struct ctf_class *unit,
					      uint64_t offset)
{
	struct ctf_class draft = *unit;
	struct tsdl_value width;

	if (unit->kind != CTF_INTEGER) {
		tsdl_fail(in, "a bit field must be an integer");
		return NULL;
	}
	tsdl_value(in, &width);
	draft.bits = tsdl_unsigned(in, &width, unit->bits);
	if (offset != CTF_VARIES && offset % unit->align_bits + draft.bits <= unit->bits)
		draft.align_bits = 1;
	return make(in, draft);
}

static uint32_t read_align(struct tsdl *in)
{
	struct tsdl_value value;

	if (!tsdl_is(in, "align") || tsdl_peek(in) != '(')
		return 1;
	tsdl_next(in);
	tsdl_next(in);
	tsdl_value(in, &value);
	tsdl_expect(in, ')');
	return tsdl_unsigned(in, &value, UINT32_MAX);
}

static const struct ctf_class *read_members(struct tsdl *in, enum ctf_kind kind)
{
	CLEANUP(vector_free) VECTOR(struct ctf_member) members = {0};
	struct ctf_class draft = {.kind = kind, .align_bits = 1};
	size_t scope = in->hidden.count;

	tsdl_expect(in, '{');
	while (!tsdl_block_ends(in)) {
		if (tsdl_alias(in))
			continue;
		const struct ctf_class *type = tsdl_type(in);
		for (bool more = in->token != ';'; more && type; more = tsdl_accept(in, ',')) {
			struct tsdl_name name;
			tsdl_word(in, &name);
			struct ctf_member member = {.name = keep_bare(in, name.text, name.size)};
			member.class = tsdl_accept(in, ':') ? read_bit_field(in, type, draft.bits)
							    : read_lengths(in, type);
			if (!member.class || !declare(in))
				break;
			tsdl_check_memory(in, vector_push(&members, member) == 0);
			draft.bits = ctf_append(draft.bits, member.class);
			if (kind == CTF_STRUCT)
				draft.align_bits = MAX(draft.align_bits, type->align_bits);
		}
		tsdl_expect(in, ';');
	}
	tsdl_leave_scope(in, scope);

	uint32_t least = read_align(in);
	draft.align_bits = MAX(draft.align_bits, least);
	draft.members = members.items;
	draft.member_count = members.count;
	return make(in, draft);
}

/* A structure, variant or enumeration: a name, a body, or a body that is given a name. */
static const struct ctf_class *read_compound(struct tsdl *in, enum ctf_kind kind)
{
	const struct ctf_location *selector = NULL;
	const struct ctf_class *class;
	struct tsdl_name name;

	tsdl_word(in, &name);
	bool named = in->token == TSDL_WORD;
	if (named)
		tsdl_append(in, &name, ' ');
	while (in->token == '*')
		tsdl_append(in, &name, ' ');
	if (kind == CTF_VARIANT && tsdl_accept(in, '<')) {
		struct tsdl_value path;
		tsdl_value(in, &path);
		selector = locate(in, path.name.text);
		tsdl_expect(in, '>');
	}
	if (named && in->token != '{' && (kind != CTF_INTEGER || in->token != ':')) {
		class = look_up(in, name.text);
	} else {
		class = kind == CTF_INTEGER ? read_enum(in) : read_members(in, kind);
		if (named)
			bind(in, name.text, class);
	}
	if (!class || !selector || class->kind != CTF_VARIANT)
		return class;

	struct ctf_class draft = *class;
	draft.location = selector;
	return make(in, draft);
}

static bool at_c_type_word(const struct tsdl *in)
{
	static const char *const words[] = {"unsigned", "signed", "char",   "short", "int",
					    "long",	"float",  "double", "void",  "_Bool"};

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (tsdl_is(in, words[i]))
			return true;
	return false;
}

/* One word, or several such as "unsigned long *". */
static void read_type_name(struct tsdl *in, struct tsdl_name *name)
{
	bool several = at_c_type_word(in) || tsdl_is(in, "struct");

	tsdl_word(in, name);
	if (tsdl_named(name, "struct"))
		tsdl_append(in, name, ' ');
	while (in->token == '*' || tsdl_is(in, "const") || (several && at_c_type_word(in)))
		if (!tsdl_accept_word(in, "const"))
			tsdl_append(in, name, ' ');
}

static const struct ctf_class *read_type(struct tsdl *in)
{
	struct tsdl_name name;

	tsdl_accept_word(in, "const");
	if (tsdl_accept_word(in, "integer"))
		return read_basic(in, CTF_INTEGER);
	if (tsdl_accept_word(in, "floating_point"))
		return read_basic(in, CTF_OPAQUE);
	if (tsdl_accept_word(in, "string"))
		return read_basic(in, CTF_STRING);
	if (tsdl_is(in, "struct"))
		return read_compound(in, CTF_STRUCT);
	if (tsdl_is(in, "variant"))
		return read_compound(in, CTF_VARIANT);
	if (tsdl_is(in, "enum"))
		return read_compound(in, CTF_INTEGER);
	read_type_name(in, &name);
	return look_up(in, name.text);
}

const struct ctf_class *tsdl_type(struct tsdl *in)
{
	const struct ctf_class *class = descend(in) ? read_type(in) : NULL;

	in->depth--;
	return in->rc < 0 ? NULL : class;
}

bool tsdl_alias(struct tsdl *in)
{
	struct tsdl_name name;

	if (tsdl_accept_word(in, "typedef")) {
		const struct ctf_class *type = tsdl_type(in);
		do {
			tsdl_word(in, &name);
			bind(in, name.text, read_lengths(in, type));
		} while (tsdl_accept(in, ','));
	} else if (tsdl_accept_word(in, "typealias")) {
		const struct ctf_class *type = read_lengths(in, tsdl_type(in));
		tsdl_expect(in, TSDL_DEFINE);
		do {
			tsdl_accept_word(in, "const");
			read_type_name(in, &name);
			bind(in, name.text, type);
		} while (tsdl_accept(in, ','));
	} else {
		return false;
	}
	tsdl_expect(in, ';');
	return true;
}
