/* What keeps a resource alive. */
#pragma once

#include "account/account.h"

void holders_index(struct account *account);
/* For the resources from a stack in a scope's test. `type` is a Python object's, or zero. NULL if unknown. */
const struct lt_holding_record *holders_find(const struct account *account, lt_ref stack, lt_ref scope,
                                             lt_ref type);
/* As for a finding's `held_by`. */
const struct list *holders_steps(const struct account *account, const struct lt_holding_record *holding,
                                 enum lt_kind kind);
