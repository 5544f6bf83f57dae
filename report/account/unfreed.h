/* Stale pointers decide by chance which blocks count as lost, but not how many were never freed. So a
 * baseline also gets that figure, for the sites that leak. */
#pragma once

#include "account/account.h"

/* A total whose lost blocks are in a finding that fails. The heap's rule adds these to the collector. */
struct loss {
    const struct account *account;
    const struct lt_heap_total_record *total;
};

/* Sets `live` in the result's findings, and fills its `unfreed`. */
void unfreed_count(const struct list *accounts, const struct list *losses, struct result *result);
