/* Turns one segment's tuples into a scan's groups. */
#pragma once

#include "store/segment.h"
#include "store/selection.h"

#define GROUP_NONE TRIE_NO_NODE

struct bound_facet;

struct binding {
	struct segment *segment;
	struct selection *selection;
	const struct metric_def *metric; /* In the segment's own schema. */
	uint64_t
		nobody; /* The first end that stands for (unattributed) with a task, if any does. */
	const struct table *tuples;
	struct bound_facet *facets;
	size_t lookups;
	/* By tuple, once tuples keep coming back: 0 until known, then GROUP_NONE or the group + 1.
	 */
	uint32_t *groups;
};

/*
 * Also gives each process and thread its latest name before `until_ns` (own clock), which is why
 * all of a scan's segments are bound before any is read.
 */
int binding_init(struct binding *binding, struct segment *segment, unsigned metric,
		 struct selection *selection, int64_t until_ns, struct error *err);
void binding_free(struct binding *binding);

/* Gives the groups of up to PARTS_AT_ONCE tuples; GROUP_NONE if a filter rejects one. */
int binding_groups(struct binding *binding, const uint32_t *tuples, size_t count, uint32_t *out,
		   struct error *err);
/* The tuple's `member`, as struct parts describes it. */
int binding_member(struct binding *binding, uint32_t tuple, uint64_t *out, struct error *err);
