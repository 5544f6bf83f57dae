/* The regions of leaktrail_allow_begin() that the calling thread is in. The command decides what they cover.
 * These need lt_lock(). */
#pragma once

#include "record/scope.h"

void lt_allowance_begin(const char *kinds, const char *reason);
void lt_allowance_end(void);
/* Ends those that were begun in the scope. A test that a failed assertion leaves early never ends its own. */
void lt_allowances_end_with(const struct lt_scope *scope);
/* Call once the child has its ledger. */
void lt_allowances_after_fork(void);
