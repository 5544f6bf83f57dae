/* Does what a hook's row says, around the real call. */
#include "bind/hook.h"
#include "core/ledger.h"
#include "stack/stack.h"
#include "track/descriptors.h"
#include "track/objects.h"
#include "track/owner.h"

static uintptr_t value_at(const struct lt_call *call, unsigned place)
{
    uintptr_t argument = call->arguments[place % LT_ARGUMENTS];

    if (place & LT_OUT(0))
        return (int8_t)call->result == 0 && argument ? *(const uintptr_t *)argument : 0;
    return place & LT_ARG(0) ? argument : place ? call->result : 0;
}

static void call_real(lt_function *real, struct lt_call *call)
{
    const uintptr_t *a = call->arguments;

    call->result = real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
}

/* False also in a child that the call forked: what was noted before it belongs to the parent's ledger. */
static bool enter_again(int32_t pid)
{
    return lt_ledger->pid == pid && lt_enter();
}

static void create(const struct lt_hook *hook, lt_function *real, struct lt_call *call)
{
    struct lt_origin origin = {hook->name, lt_stack_merged()};
    int32_t pid = lt_ledger->pid;
    struct lt_owner outer;
    char detail[128];

    /* What appeared before the call is not the call's. */
    if (hook->gets_raw_descriptors)
        lt_fds_reconcile();
    lt_owner_push(&outer, 0, origin.stack);
    lt_leave();
    call_real(real, call);
    if (!enter_again(pid))
        return;
    if (hook->gets_raw_descriptors)
        lt_fds_reconcile();
    lt_owner_pop(&outer);
    if ((call->object = (void *)value_at(call, hook->object))) {
        call->parents[0] = value_at(call, hook->parent);
        call->detail = lt_text_in(detail, sizeof detail);
        if (hook->created)
            hook->created(call);
        lt_object_created(hook->kind, (uintptr_t)call->object, call->parents, origin, detail);
    }
    lt_leave();
}

static void destroy(const struct lt_hook *hook, lt_function *real, struct lt_call *call)
{
    struct lt_object *object = lt_object_releasing(hook->kind, value_at(call, hook->object), hook->name);
    lt_ref owner = object ? lt_object_origin(object) : lt_owner();
    int32_t pid = lt_ledger->pid;
    struct lt_owner outer;
    int error;

    lt_owner_push(&outer, 0, owner);
    lt_leave();
    call_real(real, call);
    if (!enter_again(pid))
        return;
    lt_owner_pop(&outer);
    error = hook->refusal ? hook->refusal(call) : 0;
    if (object && error)
        lt_object_refused(object, error);
    else if (object)
        lt_object_released(object);
    lt_leave();
}

/* Progress calls are hot, so their object is looked up only if they acquire something. */
static void work_for(const struct lt_hook *hook, lt_function *real, struct lt_call *call)
{
    int32_t pid = lt_ledger->pid;
    struct lt_owner outer;

    lt_owner_push(&outer, value_at(call, hook->object), 0);
    lt_leave();
    call_real(real, call);
    if (lt_ledger->pid == pid)
        lt_owner_pop(&outer);
}

uintptr_t lt_dispatch(const struct lt_hook *hook, lt_function *real, struct lt_call *call)
{
    if (!(hook->action == LT_WORKS_FOR ? lt_enter_quickly() : lt_enter()))
        call_real(real, call);
    else if (hook->action == LT_CREATES)
        create(hook, real, call);
    else if (hook->action == LT_DESTROYS)
        destroy(hook, real, call);
    else
        work_for(hook, real, call);
    return call->result;
}
