/* Names as fields that stay text. Each gives a string in the arena, or NULL if memory ran out. */
#pragma once

#include "base/arena.h"

const char *quote_csv(struct arena *arena, const char *name);
const char *quote_json(struct arena *arena, const char *name);
