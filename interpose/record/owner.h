/* Marks what a thread acquires during a tracked call as inner to the call's resource. For example, the
 * descriptor that ibv_open_device() opens is inner to the ibv_context.
 *
 * The mark is only a claim, which the command checks against the stack: what a callback into the program
 * acquires is not inner, and neither is what follows a longjmp out of the call. */
#pragma once

#include "core/guard.h"

/* `outer` must lie in the hook's frame. Give either the object or the stack that acquired it. */
static inline void lt_owner_push(struct lt_owner *outer, uintptr_t object, lt_ref stack)
{
    *outer = lt_self.owner;
    lt_self.owner = (struct lt_owner){(uintptr_t)outer, object ? ~object : 0, stack, outer->misused};
}

/* The same from outside the guard, for a resource that the caller is about to create. Returns its stack. */
lt_ref lt_owner_push_here(struct lt_owner *outer);

static inline void lt_owner_pop(const struct lt_owner *outer)
{
    lt_self.owner = *outer;
}

/* Where an object was acquired, or zero. The tracker of objects sets this. */
extern lt_ref (*lt_owner_stack_of)(uintptr_t object);

lt_ref lt_owner_resolve(void);

/* The stack of the resource that this thread is acquiring for, or zero. */
static inline lt_ref lt_owner(void)
{
    return lt_self.owner.frame ? lt_owner_resolve() : lt_self.owner.stack;
}
