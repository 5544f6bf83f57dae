/* The kinds `shm` and `file` are judged over the whole run: one process often creates what another removes.
 */
#pragma once

#include "load/dump.h"

/* What became of an object that its creator's ledger does not show released. */
struct shm_fate {
    struct lt_handle_record handle; /* the creator's record, as if that had released it */
    const struct dump *remover;     /* this and the next are NULL if no hook saw the removal */
    const struct lt_moment *removal;
};

/* Gives the fates, by the address of the creator's record. */
struct map shm_match_removals(const struct list *dumps);
