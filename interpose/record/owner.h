/* Marks what a thread acquires during a tracked call as inner to the call's resource.
 *
 * The mark is a claim, which the command checks against the stack: a callback into the program is not
 * inner, and neither is what follows a longjmp out of the call. */
#pragma once

#include "core/guard.h"

/* `outer` must lie in the hook's frame. Give either the object or the stack that acquired it. */
static inline void lt_owner_push(struct lt_owner *outer, uintptr_t object, lt_ref stack)
{
    *outer = lt_self.owner;
    lt_self.owner = (struct lt_owner){(uintptr_t)outer, object ? ~object : 0, stack, outer->misused};
}

static inline void lt_owner_pop(const struct lt_owner *outer)
{
    lt_self.owner = *outer;
}

lt_ref lt_owner_resolve(void);

/* The stack of the resource that this thread is acquiring for, or zero. */
static inline lt_ref lt_owner(void)
{
    return lt_self.owner.frame ? lt_owner_resolve() : lt_self.owner.stack;
}
