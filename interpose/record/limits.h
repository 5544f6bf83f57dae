/* Notices when a test holds more than --limit or its marker allows. Only what the test itself acquired
 * counts. */
#pragma once

#include "format/limits.h"
#include "record/scope.h"

extern atomic_bool lt_limits_on;

/* Applies limits to a scope until it ends, and replaces any that it had. Needs lt_lock(). */
void lt_limits_set(struct lt_scope *scope, const struct lt_limits *limits);
void lt_limits_end(const struct lt_scope *scope);
void lt_limits_after_fork(void);

void lt_limits_spend(enum lt_kind kind, uint64_t bytes);

/* Call inside the guard, once an acquisition has been recorded. */
static inline void lt_limits_charge(enum lt_kind kind, uint64_t bytes)
{
    if (LT_UNLIKELY(atomic_load_explicit(&lt_limits_on, memory_order_relaxed)))
        lt_limits_spend(kind, bytes);
}
