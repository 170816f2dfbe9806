/* Follows field locations. One path can lead to several fields, in the options of a variant. */
#include "import/ctf/layout.h"

enum { MAX_PATH_LENGTH = 2 * CTF_MAX_DEPTH };

struct search {
	struct ctf_layout *layout;
	const char *const *path_end;
	const struct ctf_class *class; /* Of the first field that was found. */
	uint16_t slot;
};

static uint32_t enclosing_struct(const struct ctf_layout *layout, uint32_t index)
{
	do
		index = layout->fields.items[index].parent;
	while (index && layout->fields.items[index].class->kind != CTF_STRUCT);
	return index;
}

static int found(struct search *search, struct ctf_field *field)
{
	if (!search->class) {
		search->class = field->class;
		search->slot = field->slot;
		if (field->slot == CTF_NO_SLOT)
			TRY(ctf_layout_slots(search->layout, field->scope, 1, &search->slot));
	}
	if (field->slot == search->slot)
		return 0;
	if (field->slot == CTF_NO_SLOT)
		field->slot = search->slot;
	return ctf_layout_load(search->layout, field,
			       (struct ctf_load){.target = CTF_TO_SLOT, .index = search->slot});
}

static int follow(struct search *search, uint32_t index, const char *const *path)
{
	struct ctf_layout *layout = search->layout;
	struct ctf_field *fields = layout->fields.items;
	bool more = path < search->path_end;

	if (!index)
		return 0;
	TRY(ctf_layout_charge(layout, 1));
	if (more && !*path)
		return follow(search, enclosing_struct(layout, index), path + 1);
	if (ctf_is_number(fields[index].class))
		return more ? 0 : found(search, &fields[index]);

	/* TSDL names options as it does members. */
	for (uint32_t child = fields[index].last_child; child && more;
	     child = fields[child].previous) {
		TRY(ctf_layout_charge(layout, 1));
		if (strcmp(fields[child].name, *path) == 0)
			return follow(search, child, path + 1);
	}
	if (fields[index].class->kind == CTF_STRUCT)
		return 0;
	/* From within, a path means the element or the option that is being read. */
	if (fields[index].open)
		return follow(search, fields[index].last_child, path);
	if (fields[index].class->kind != CTF_ARRAY)
		for (uint32_t child = fields[index].last_child; child;
		     child = fields[child].previous)
			TRY(follow(search, child, path));
	return 0;
}

static int follow_outwards(struct search *search, uint32_t index, const char *const *path)
{
	struct ctf_layout *layout = search->layout;
	int scope = layout->fields.items[index].scope;

	while (!search->class && (index = enclosing_struct(layout, index)))
		TRY(follow(search, index, path));
	while (!search->class && scope-- > 0)
		TRY(follow(search, layout->roots[scope], path));
	return 0;
}

int ctf_locate(struct ctf_layout *layout, uint32_t field, uint16_t *slot,
	       const struct ctf_class **class)
{
	const struct ctf_location *location = layout->fields.items[field].class->location;
	struct search search = {.layout = layout};

	if (location && location->length <= MAX_PATH_LENGTH) {
		search.path_end = location->path + location->length;
		if (location->origin == CTF_FROM_NEAREST)
			TRY(follow_outwards(&search, field, location->path));
		else if (location->origin == CTF_FROM_PARENT)
			TRY(follow(&search, enclosing_struct(layout, field), location->path));
		else
			TRY(follow(&search, layout->roots[location->scope], location->path));
	}
	if (!search.class)
		return error_set(
			layout->err, -EINVAL,
			"the length or selector of \"%s\" is no integer that comes before it",
			layout->fields.items[field].name);
	*slot = search.slot;
	*class = search.class;
	return 0;
}
