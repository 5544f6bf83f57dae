#include "record/owner.h"

#include "kinds/object/objects.h"

lt_ref lt_owner_resolve(void)
{
    struct lt_owner *owner = &lt_self.owner;
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);

    /* The call was left by longjmp or an exception. */
    if (here > owner->frame && lt_within(lt_self.stack, here) && lt_within(lt_self.stack, owner->frame))
        *owner = (struct lt_owner){0};
    if (owner->object && !owner->stack)
        owner->stack = lt_object_stack(~owner->object);
    return owner->stack;
}
