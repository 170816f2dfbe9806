/* Lays classes out as steps, and remembers where each field came to lie. */
#pragma once

#include "import/ctf/program.h"

enum {
	/* Fields, steps and choices of one event or header, once aliases are expanded. */
	CTF_MAX_PARTS = 8192,
};

/* Fields refer to each other by index; 0 is none. */
struct ctf_field {
	const char *name;
	const struct ctf_class *class;
	uint32_t parent;
	uint32_t last_child;
	uint32_t previous; /* Sibling. */
	uint32_t step;	   /* Whose loads can read it. */
	uint32_t offset_bits;
	uint16_t slot;
	uint8_t scope;
	bool open; /* It holds the field that is being laid out. */
};

struct ctf_placed_load {
	uint32_t step;
	uint32_t order;
	struct ctf_load load;
};

struct ctf_layout {
	struct ctf_program *program;
	struct error *err;
	VECTOR(struct ctf_field) fields;
	/* A later field can ask for an earlier one, so the steps get their loads at the end. */
	VECTOR(struct ctf_placed_load) loads;
	uint32_t roots[CTF_SCOPE_COUNT];
	uint32_t first_field[CTF_SCOPE_COUNT];
	uint16_t slots_used[CTF_SCOPE_COUNT];
	size_t parts;
	size_t work;
};

/* Begins a sequence of steps, which the scopes that follow extend. */
int ctf_layout_begin(struct ctf_layout *layout, uint32_t *first_step);
/* The scope's fields are the last in layout->fields, from first_field[scope]. NULL is empty. */
int ctf_layout_scope(struct ctf_layout *layout, enum ctf_scope scope,
		     const struct ctf_class *class);
/* Forgets the fields of this scope and the later ones, so that others can take their place. */
void ctf_layout_forget(struct ctf_layout *layout, enum ctf_scope scope);
/* Has the field read, into the target that `load` gives. It is a number, a string or bytes. */
int ctf_layout_load(struct ctf_layout *layout, const struct ctf_field *field, struct ctf_load load);
int ctf_layout_finish(struct ctf_layout *layout);
void ctf_layout_free(struct ctf_layout *layout);

/* Counts against the limit of all the work, which aliases could otherwise make exponential. */
int ctf_layout_charge(struct ctf_layout *layout, size_t work);
int ctf_layout_slots(struct ctf_layout *layout, enum ctf_scope scope, unsigned count,
		     uint16_t *out);

/* locate.c: finds the length or selector of a field, and has it loaded into a slot. */
int ctf_locate(struct ctf_layout *layout, uint32_t field, uint16_t *slot,
	       const struct ctf_class **class);

static inline bool ctf_is_number(const struct ctf_class *class)
{
	return class->kind == CTF_INTEGER || class->kind == CTF_VARINT;
}
