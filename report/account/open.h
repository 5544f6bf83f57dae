/* Makes the accounts. */
#pragma once

#include "account/collect.h"

/* One for each process. */
struct list accounts_open(const struct lineage *lineage, const struct map *shm_fates,
                          struct collector *collector);
