/* What the project's source says is meant: pytest's marker for a whole test, and regions in any runner. */
#pragma once

#include "account/account.h"

/* Each counts the finding in the result if it hides it. */
bool allowance_marker_hides(const struct account *account, const struct finding *finding,
                            const struct attempt *attempt);
/* Call once the finding has its excuse. `acquired` is its own stack. */
bool allowance_region_hides(const struct account *account, const struct finding *finding, lt_ref acquired);

/* Warns of a region that names no kind, and on request lists what allowed nothing. Call after the rules. */
void allowances_check(const struct list *accounts);
