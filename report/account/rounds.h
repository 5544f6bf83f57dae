/* The rounds of each repeated test in a process. */
#pragma once

#include "account/account.h"

struct round {
    const struct lt_round_record *record;
    uint32_t span; /* how many rounds its changes are for */
    struct list changes;
};

struct series {
    struct list counted;                          /* rounds, which end before a failure */
    const struct lt_round_record *last, *failure; /* the second may be NULL, or a test's refusal */
};

struct list series_of(const struct account *account);
/* Whether enough rounds ran to tell growth from warm-up. */
bool series_is_complete(const struct series *series);
