/* Finds the largest holders of something. Memory may be short, so they are added up in a table of fixed size.
 * Everything here needs lt_lock(). */
#pragma once

#include "format/format.h"

/* Holders with the same kind, stack and scope are one. */
void lt_largest_add(struct lt_holder holder);
/* Gives the largest first, and empties the table. */
void lt_largest_take(struct lt_holder *largest, size_t count);
