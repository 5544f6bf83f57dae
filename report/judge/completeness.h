/* Whether the dumps tell the whole story. What they lack becomes an obstacle, an unwatched process or a
 * warning. */
#pragma once

#include "judge/lineage.h"

void check_completeness(const struct lineage *lineage, const struct list *dumps, bool fail_on_unwatched,
                        struct result *result);
/* Why a ledger is incomplete, as a clause; or NULL. */
const char *trouble_text(const struct lt_header *header);

/* In judge/blind_spots.c. Call this before check_completeness(). */
void check_blind_spots(const struct process *process, struct result *result);
/* Remarks on the libraries that its binaries have linked in and used. */
struct list find_linked_in(const struct dump *dump);
