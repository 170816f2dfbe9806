/* The values that one dimension takes in one query, numbered so that sources can share them. */
#pragma once

#include "base/intern.h"
#include "model/schema.h"

/* The first labels of every dimension. No label is 0. */
enum {
	LABEL_UNATTRIBUTED = 1, /* Counted by the kernel, with nobody to charge. */
	LABEL_OTHER,		/* Merged by a limit. */
	LABEL_UNKNOWN,		/* The source could not tell this attribute. */
	LABEL_NONE,		/* Known to have none, as a process outside any container. */
	LABEL_FIRST_REAL,
};

struct label {
	const char *name; /* NULL for a bare number. */
	uint64_t number;
	uint64_t birth;
	int64_t since_ns; /* When an identity took its name. */
	const char *text; /* Made on demand. */
	uint32_t machine;
	uint32_t copy; /* From 2, for a label that reads like an earlier one. */
};

/* Zero all but `def` to begin. */
struct labels {
	const struct dimension_def *def;
	VECTOR(struct label) list;
	struct intern texts;
	struct map by_key;
	struct arena arena;
};

/* A process or a thread, in one incarnation. The name must outlive the labels. */
struct identity {
	uint32_t machine; /* Stands for the host and its boot. */
	uint64_t number;
	uint64_t birth;
	const char *name;
	int64_t since_ns; /* The latest incarnation names the label. */
};

/* Each gives the label, or 0 if memory ran out. */
uint32_t labels_add_text(struct labels *labels, const char *text, size_t size);
uint32_t labels_add_number(struct labels *labels, uint64_t number);
uint32_t labels_add_identity(struct labels *labels, const struct identity *identity);

/* A quick test that says no for most queries. */
bool labels_may_collide(const struct labels *labels);
/* Numbers the copies among the labels that `used` marks. Gives 0 or -ENOMEM. */
int labels_tell_apart(struct labels *labels, const bool *used);
/* One more than the highest label. */
size_t labels_count(const struct labels *labels);

/* The raw bytes of a label; "" for LABEL_UNKNOWN, and NULL if memory ran out. */
const char *labels_text(struct labels *labels, uint32_t id);
int labels_compare(struct labels *labels, uint32_t left, uint32_t right);
/* Whether the label fits a glob: 1, 0 or -ENOMEM. */
int labels_match(struct labels *labels, uint32_t label, const char *glob);

void labels_free(struct labels *labels);
