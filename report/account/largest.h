/* The largest holders at a shortage or a peak. */
#pragma once

#include "account/account.h"

bool holder_is_memory(const struct lt_holder *holder);
/* "1.5 MB in 3 blocks" */
const char *holder_amount(const struct lt_holder *holder);
/* Adds the largest sites to the finding's related places. */
void largest_relate(const struct account *account, struct finding *finding, const char *role,
                    const struct lt_holder *holders, size_t count);
