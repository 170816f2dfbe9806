#include "import/ctf/json.h"

bool fragment_check_memory(struct fragments *in, bool got)
{
	if (!got && in->rc == 0)
		in->rc = error_memory(in->err);
	return got && in->rc == 0;
}

bool fragment_declare(struct fragments *in)
{
	if (in->rc == 0)
		in->rc = ctf_declare(in->metadata, in->err);
	return in->rc == 0;
}

json_object *fragment_optional(struct fragments *in, json_object *object, const char *key,
			       json_type type)
{
	json_object *value = json_object_object_get(object, key);

	if (!value || json_object_is_type(value, type))
		return value;
	fragment_fail(in, "\"%s\" must be of the type %s", key, json_type_to_name(type));
	return NULL;
}

json_object *fragment_required(struct fragments *in, json_object *object, const char *key,
			       json_type type)
{
	json_object *value = fragment_optional(in, object, key, type);

	if (!value)
		fragment_fail(in, "\"%s\" is missing", key);
	return value;
}

const char *fragment_text(struct fragments *in, json_object *object, const char *key,
			  const char *fallback)
{
	json_object *value = fallback ? fragment_optional(in, object, key, json_type_string)
				      : fragment_required(in, object, key, json_type_string);

	if (value)
		return json_object_get_string(value);
	return fallback ? fallback : "";
}

int128_t fragment_integer(struct fragments *in, json_object *value)
{
	if (!json_object_is_type(value, json_type_int)) {
		fragment_fail(in, "an integer is needed");
		return 0;
	}
	int64_t number = json_object_get_int64(value);
	return number < 0 ? (int128_t)number : (int128_t)json_object_get_uint64(value);
}

uint64_t fragment_unsigned(struct fragments *in, json_object *object, const char *key,
			   uint64_t fallback)
{
	json_object *value = fragment_optional(in, object, key, json_type_int);
	int128_t number = value ? fragment_integer(in, value) : fallback;

	if (number < 0)
		fragment_fail(in, "\"%s\" is negative", key);
	return number;
}

size_t fragment_choose(struct fragments *in, const char *text, const char *const *names,
		       size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (names[i] && strcmp(text, names[i]) == 0)
			return i;
	fragment_fail(in, "CTF 2 has no \"%s\" here", text);
	return 0;
}

const char *fragment_keep(struct fragments *in, const char *text)
{
	const char *copy = arena_copy(&in->metadata->arena, text, strlen(text));

	return fragment_check_memory(in, copy) ? copy : "";
}
