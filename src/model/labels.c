#include "model/labels.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "base/sort.h"
#include "base/text.h"

static const char *const special_texts[LABEL_FIRST_REAL] = {
	[0] = "",
	[LABEL_UNATTRIBUTED] = "(unattributed)",
	[LABEL_OTHER] = "(other)",
	[LABEL_UNKNOWN] = "",
	[LABEL_NONE] = "(none)",
};

/* Gives a zeroed label, which is cheaper to fill in place than to copy; NULL if memory ran out. */
static inline struct label *append(struct labels *labels)
{
	if (vector_extend(&labels->list, LABEL_FIRST_REAL) < 0 ||
	    vector_reserve(&labels->list, labels->list.count + 1) < 0)
		return NULL;
	return memset(&labels->list.items[labels->list.count++], 0, sizeof(struct label));
}

size_t labels_count(const struct labels *labels)
{
	return MAX(labels->list.count, LABEL_FIRST_REAL);
}

uint32_t labels_add_text(struct labels *labels, const char *text, size_t size)
{
	if (!size)
		return LABEL_NONE;
	int64_t index = intern_add(&labels->texts, text, size);
	if (index < 0)
		return 0;
	if (LABEL_FIRST_REAL + (size_t)index < labels->list.count)
		return LABEL_FIRST_REAL + index;

	struct label *label = append(labels);
	if (!label)
		return 0;
	label->name = labels->texts.list.items[index].bytes;
	for (size_t i = 0; *text == '(' && i < LABEL_FIRST_REAL; i++)
		if (strcmp(label->name, special_texts[i]) == 0)
			label->copy = 2;
	return LABEL_FIRST_REAL + index;
}

uint32_t labels_add_number(struct labels *labels, uint64_t number)
{
	int64_t index = map_number(&labels->by_key, number);

	if (index < 0)
		return 0;
	if (LABEL_FIRST_REAL + (size_t)index < labels->list.count)
		return LABEL_FIRST_REAL + index;
	struct label *label = append(labels);
	if (!label)
		return 0;
	label->number = number;
	return LABEL_FIRST_REAL + index;
}

uint32_t labels_add_identity(struct labels *labels, const struct identity *identity)
{
	uint64_t key = identity->number + identity->birth * 0xc2b2ae3d27d4eb4fU +
		       identity->machine * UINT64_C(0x165667b19e3779f9);

	/* Identities whose keys collide take the next free key. */
	for (;; key++) {
		int64_t index = map_number(&labels->by_key, key);
		if (index < 0)
			return 0;
		if (LABEL_FIRST_REAL + (size_t)index >= labels->list.count)
			break;
		struct label *label = &labels->list.items[LABEL_FIRST_REAL + index];
		if (label->number != identity->number || label->birth != identity->birth ||
		    label->machine != identity->machine)
			continue;
		if (identity->name && (!label->name || identity->since_ns >= label->since_ns)) {
			label->name = identity->name;
			label->since_ns = identity->since_ns;
			label->text = NULL;
		}
		return LABEL_FIRST_REAL + index;
	}
	struct label *label = append(labels);
	if (!label)
		return 0;
	label->name = identity->name;
	label->number = identity->number;
	label->birth = identity->birth;
	label->since_ns = identity->since_ns;
	label->machine = identity->machine;
	return labels->list.count - 1;
}

static int compare_looks(const struct label *a, const struct label *b)
{
	return COMPARE(a->number, b->number) ?: strcmp(a->name ?: "", b->name ?: "");
}

static int compare_identities(const void *left, const void *right)
{
	const struct label *a = *(struct label *const *)left, *b = *(struct label *const *)right;

	return compare_looks(a, b) ?: COMPARE(a->machine, b->machine) ?: COMPARE(a->birth, b->birth);
}

bool labels_may_collide(const struct labels *labels)
{
	uint64_t seen[1024] = {0}, repeated = 0; /* By the number's low 16 bits. */

	for (size_t i = LABEL_FIRST_REAL;
	     labels->def->form == FORM_IDENTITY && i < labels->list.count; i++) {
		uint16_t number = labels->list.items[i].number;
		repeated |= seen[number / 64] & UINT64_C(1) << number % 64;
		seen[number / 64] |= UINT64_C(1) << number % 64;
	}
	return repeated;
}

int labels_tell_apart(struct labels *labels, const bool *used)
{
	CLEANUP(vector_free) keyed_vector order = {0};
	CLEANUP(vector_free) VECTOR(struct label *) suspects = {0};

	for (size_t i = LABEL_FIRST_REAL; i < labels->list.count; i++)
		if (used[i])
			TRY(vector_push(&order, (struct keyed){labels->list.items[i].number, i}));
	TRY(sort_keyed(order.items, order.count));
	for (size_t i = 0; i < order.count; i++)
		if ((i && order.items[i - 1].key == order.items[i].key) ||
		    (i + 1 < order.count && order.items[i + 1].key == order.items[i].key))
			TRY(vector_push(&suspects, &labels->list.items[order.items[i].value]));
	vector_sort(&suspects, compare_identities);
	for (size_t i = 1; i < suspects.count; i++) {
		struct label *before = suspects.items[i - 1], *label = suspects.items[i];
		if (compare_looks(before, label) == 0) {
			label->copy = MAX(before->copy, 1) + 1;
			label->text = NULL;
		}
	}
	return 0;
}

const char *labels_text(struct labels *labels, uint32_t id)
{
	if (id < LABEL_FIRST_REAL)
		return special_texts[id];

	struct label *label = &labels->list.items[id];
	if (label->text)
		return label->text;
	const char *text = label->name;
	if (labels->def->form == FORM_NUMBER)
		text = arena_printf(&labels->arena, "%" PRIu64, label->number);
	if (labels->def->form == FORM_IDENTITY)
		text = arena_printf(&labels->arena, "%s[%" PRIu64 "]", text ?: "", label->number);
	if (text && label->copy)
		text = arena_printf(&labels->arena, "%s#%" PRIu32, text, label->copy);
	return label->text = text;
}

int labels_compare(struct labels *labels, uint32_t left, uint32_t right)
{
	if (labels->def->form == FORM_NUMBER && MIN(left, right) >= LABEL_FIRST_REAL)
		return COMPARE(labels->list.items[left].number, labels->list.items[right].number);
	return strcmp(labels_text(labels, left) ?: "", labels_text(labels, right) ?: "");
}

/* A name matches as it is and as it is shown, and a pasted one matches itself. */
static int text_matches(struct arena *arena, const char *text, const char *glob)
{
	const char *shown = text ? text_printable(arena, text, false) : NULL;

	if (!shown)
		return -ENOMEM;
	return strcmp(glob, text) == 0 || strcmp(glob, shown) == 0 || fnmatch(glob, text, 0) == 0;
}

/* In name[pid], the brackets are text and not a set of characters. */
static const char *escape_last_bracket(struct arena *arena, const char *glob)
{
	const char *bracket = strrchr(glob, '[');

	if (!bracket || (bracket > glob && bracket[-1] == '\\'))
		return glob;
	return arena_printf(arena, "%.*s\\%s", (int)(bracket - glob), glob, bracket);
}

int labels_match(struct labels *labels, uint32_t label, const char *glob)
{
	CLEANUP(arena_free) struct arena arena = {0};
	const char *text = labels_text(labels, label), *prefix = labels->def->prefix;

	int matches = text_matches(&arena, text, glob);
	if (matches || label < LABEL_FIRST_REAL)
		return matches;
	if (prefix && *prefix && strncasecmp(glob, prefix, strlen(prefix)) == 0)
		return text_matches(&arena, text, glob + strlen(prefix));
	if (labels->def->form != FORM_IDENTITY)
		return 0;

	const char *escaped = escape_last_bracket(&arena, glob), *bracket = strrchr(glob, '[');
	if (!escaped)
		return -ENOMEM;
	bool names_pid =
		bracket && strcmp(bracket + 1 + strspn(bracket + 1, "0123456789*?"), "]") == 0;
	matches = text_matches(&arena, text, escaped);
	return matches || names_pid
		       ? matches
		       : text_matches(&arena, labels->list.items[label].name ?: "", glob);
}

void labels_free(struct labels *labels)
{
	vector_free(&labels->list);
	intern_free(&labels->texts);
	map_free(&labels->by_key);
	arena_free(&labels->arena);
}
