/* Writes down the way from a root to a resource. Everything here needs lt_lock(). */
#pragma once

#include "record/series.h"

/* The way is given from the resource backwards: first each block on it, and then the root. */
void lt_holding_add_block(struct lt_holding_record *holding, lt_ref stack);
/* `word` is where the first pointer lies. With a `thread`, that is in its stack, registers or thread-locals.
 * Returns the record in the ledger, or NULL if the root is neither. */
struct lt_holding_record *lt_holding_finish(struct lt_holding_record *holding, uintptr_t word,
                                            uint32_t thread);

/* While the program runs, looks for the way from a global to each of the series' levels that has risen. The
 * exit scan comes too late for that, since C++ has destroyed its static containers by then. */
void lt_holdings_search(const struct lt_series *series, lt_ref scope);
