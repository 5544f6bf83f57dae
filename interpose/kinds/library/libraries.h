/* Handles from dlopen. Its hook leaves no frame, and so never sees the result. A call is noted before it is
 * made, and matched to a loaded object afterwards. These do their own lt_enter(). */
#pragma once

#include <link.h>

#include "record/tracker.h"

void lt_library_opening(const char *name, const char *call);
/* Before the real call. */
void lt_library_closing(const struct link_map *map);

extern const struct lt_tracker lt_library_tracker;
