#include "record/owner.h"

#include "stack/context.h"

lt_ref (*lt_owner_stack_of)(uintptr_t object);

lt_ref lt_owner_resolve(void)
{
    struct lt_owner *owner = &lt_self.owner;
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);

    /* The call was left by longjmp or an exception. */
    if (here > owner->frame && lt_within(lt_self.stack, here) && lt_within(lt_self.stack, owner->frame))
        *owner = (struct lt_owner){0};
    if (owner->object && !owner->stack)
        owner->stack = lt_owner_stack_of(~owner->object);
    return owner->stack;
}

lt_ref lt_owner_push_here(struct lt_owner *outer)
{
    lt_ref stack = 0;

    if (lt_enter()) {
        stack = lt_stack_merged();
        lt_leave();
    }
    lt_owner_push(outer, 0, stack);
    return stack;
}
