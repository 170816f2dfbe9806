/* Names are bytes chosen by strangers. */
#pragma once

#include "base/arena.h"

/*
 * Gives `name` as printable UTF-8, with each other byte as \xNN. With `keep_controls`, bytes below
 * 0x20 stay, for a format that has escapes of its own. The result is `name` itself if nothing
 * needs escaping, else it lives in the arena; NULL if memory ran out.
 */
const char *text_printable(struct arena *arena, const char *name, bool keep_controls);

/* Finds the known word that a mistyped one most likely meant. Zero all but `typed` to begin. */
struct suggestion {
	const char *typed;
	const char *best; /* NULL while nothing is close. */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *known);
