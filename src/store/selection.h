/* A scan's dimensions and filters, as they apply to every segment. */
#pragma once

#include "model/scan.h"
#include "store/members.h"

/* A dimension that the scan groups or filters by. */
struct facet {
	const char *name;
	struct labels *labels;
	struct labels own_labels; /* For one that is only filtered by. */
	bool filtered;
	VECTOR(uint8_t) verdicts; /* By label. */
};

struct selection {
	const struct scan_request *request;
	size_t depth;		     /* The first this many facets are grouped by. */
	VECTOR(struct facet) facets; /* They never move. */
	bool rejected_merged;	/* A filter met usage that the source had merged into (other). */
	struct members members; /* Empty unless a facet needs them. */
};

enum verdict { VERDICT_OPEN, VERDICT_PASS, VERDICT_FAIL };

/* Without `groups`, it only filters. Each function that gives an int may give -ENOMEM. */
int selection_init(struct selection *selection, const struct schema *schema,
		   const struct scan_request *request, struct groups *groups);
void selection_free(struct selection *selection);

/* Whether a label passes the filters on its dimension: 1 or 0. */
int selection_passes(const struct selection *selection, struct facet *facet, uint32_t label);
/* Whether a stream passes the filters on host and pool: 1 or 0. */
int selection_admits(const struct selection *selection, const struct origin *origin);
/* The label of a stream in one of the host's dimensions, or 0 if memory ran out. */
uint32_t facet_origin_label(struct facet *facet, const struct origin *origin);
