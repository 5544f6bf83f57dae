/* Counts the Python objects that the rounds of a test have left. These run with the GIL and lt_lock(). */
#pragma once

#include "record/series.h"

/* Adds them to the series' levels. An object counts with all that it points to from its own round: its items,
 * its buffers, and the heap blocks behind them, which leave the heap's levels. */
void lt_census_take(struct lt_series *series);

/* For objects that are older than the test. `counts` has their reference counts from the round before, and is
 * brought up to date. An object's `rises` is the least by which it rose in any round, leaving out the
 * references from objects that the census found. Needs a census. */
void lt_census_references(const struct lt_series *series, const uintptr_t *objects, int64_t *counts,
                          int64_t *rises, size_t count);

/* Gives up to `limit` objects with stacks that may have come off a free list. Returns their number. */
size_t lt_census_recycled(uintptr_t *objects, size_t limit);
/* Corrects the stack of one of those, unless its innermost Python frame is on the right line already. */
void lt_census_move(uintptr_t object, lt_ref stack);
