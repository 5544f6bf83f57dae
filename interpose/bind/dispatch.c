/* Does what a hook's row says, around the real call. */
#include "bind/failure.h"
#include "bind/hook.h"
#include "core/ledger.h"
#include "core/libraries.h"
#include "kinds/fd/descriptors.h"
#include "os/arch.h"
#include "os/image.h"
#include "record/owner.h"
#include "record/provoke.h"
#include "record/shortage.h"
#include "record/thread.h"
#include "stack/context.h"

static uintptr_t value_at(const struct lt_call *call, unsigned place)
{
    uintptr_t argument = (uintptr_t)lt_argument(call, place & 0xff);
    bool failed =
        (place & LT_INT_OUT(0)) == LT_INT_OUT(0) ? (int)call->result != 0 : (int8_t)call->result != 0;

    if (place & LT_OUT(0))
        return !failed && argument ? *(const uintptr_t *)argument : 0;
    return place & LT_ARG(0) ? argument : place ? call->result : 0;
}

static uintptr_t object_of(const struct lt_call *call)
{
    return call->hook->identify ? call->hook->identify(call) : value_at(call, call->hook->object);
}

static void call_plainly(struct lt_call *call)
{
    const uintptr_t *a = call->arguments, *more = call->more;

    if (more)
        call->result =
            ((lt_wide_function *)(void *)call->real)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8],
                                                     more[0], more[1], more[2], more[3], more[4]);
    else
        call->result = call->real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8]);
}

/* Leaves the guard, and makes the real call. */
static void call_real(struct lt_call *call, lt_ref stack, uintptr_t subject)
{
    struct lt_pending pending = {0};

    if (!lt_in_vfork_child())
        lt_pending_note(&pending, call->hook->name, stack, subject);
    lt_leave();
    call_plainly(call);
    lt_pending_end(&pending);
}

static void run(void (*step)(struct lt_call *), struct lt_call *call)
{
    if (step) {
        lt_lock();
        step(call);
        lt_unlock();
    }
}

/* False also in a child that the call forked: what was noted before it belongs to the parent's ledger. */
static bool enter_again(int32_t pid)
{
    return lt_ledger->pid == pid && lt_enter();
}

/* Whether the call is a tail call from a callback of the program's. Its return address then lies in the
 * library, but just after a call through a pointer. */
static bool is_from_callback(const struct lt_call *call)
{
    return lt_kind_has(call->hook->kind, LT_TAIL_CALLBACKS) && lt_is_library_code(call->caller) &&
           !lt_is_own_code(call->caller) && !lt_follows_named_call(call->caller);
}

static bool is_nested(const struct lt_call *call)
{
    return (lt_owner() || lt_self.owner.frame) && lt_is_library_code(call->caller) && !is_from_callback(call);
}

void *lt_sibling(const struct lt_call *call, const char *name)
{
    const struct link_map *library = lt_dso_at((uintptr_t)call->real);

    return library ? lt_symbol_in(library, name) : NULL;
}

struct lt_object *lt_call_made(struct lt_call *call, enum lt_kind kind, const void *address,
                               enum lt_address_sharing sharing, void (*describe)(struct lt_call *))
{
    if (call->nested && call->hook->outermost_only) {
        lt_object_skip((uintptr_t)address);
        return NULL;
    }
    if (!call->origin.call)
        call->origin = (struct lt_origin){call->hook->name, lt_stack_merged()};
    call->object = (void *)address;
    if (!(call->tracked = lt_object_begin(kind, (uintptr_t)address, call->origin, call->snapshot, sharing)))
        return NULL;
    if (is_from_callback(call))
        call->tracked->handle.record->flags |= LT_CALLED_BACK;
    if (describe)
        describe(call);
    lt_handle_publish(&call->tracked->handle);
    return call->tracked;
}

bool lt_call_consumes(struct lt_call *call, enum lt_kind kind, const void *address)
{
    struct lt_release release = {kind, .by_library = lt_is_library_code(call->caller),
                                 .call = call->hook->name};

    lt_release_begin(&release, (uintptr_t)address);
    bool live = release.alias != NULL;
    call->release.misused |= release.misused;
    lt_release_end(&release, 0);
    return live;
}

/* The row's parent comes last, since it is the fallback for ownership trees. */
static void describe_by_row(struct lt_call *call)
{
    if (call->hook->size)
        call->tracked->handle.record->bytes = value_at(call, call->hook->size);
    if (call->hook->describe)
        call->hook->describe(call);
    if (call->hook->action == LT_CREATES)
        lt_object_add_parent(call->tracked, (const void *)value_at(call, call->hook->parent));
}

static void record(struct lt_call *call, uintptr_t address)
{
    lt_lock();
    if (address)
        lt_call_made(call, call->hook->kind, (const void *)address, call->hook->sharing, describe_by_row);
    run(call->hook->after, call);
    lt_unlock();
}

/* The errno of a creation that failed, or zero. A nested one does not count: the library may well try
 * something else. */
static int error_of(const struct lt_call *call)
{
    enum lt_error_style style = lt_family_info(lt_kind_family(call->hook->kind))->errors;

    if (call->nested || style == LT_RETURNS_MPI_CODE)
        return 0;
    if (style == LT_RETURNS_UCS_STATUS)
        return (int8_t)call->result == LT_UCS_ERR_NO_MEMORY ? ENOMEM : 0;
    if (style == LT_RETURNS_CU_RESULT)
        return (int)call->result == LT_CUDA_ERROR_OUT_OF_MEMORY ? ENOMEM : 0;
    if (style == LT_SETS_ERRNO) /* here EAGAIN means that a non-blocking call would have waited */
        return lt_self.saved_errno == EAGAIN ? 0 : lt_self.saved_errno;
    if (call->hook->object == LT_RESULT)
        return lt_self.saved_errno;
    return style == LT_RETURNS_NEGATIVE_ERRNO ? -(int)call->result : (int)call->result;
}

static void create(struct lt_call *call)
{
    const struct lt_hook *hook = call->hook;
    int32_t pid = lt_ledger->pid;
    struct lt_owner outer;
    uintptr_t address;

    call->nested = is_nested(call);
    if (!call->nested || !hook->outermost_only)
        call->origin = (struct lt_origin){hook->name, lt_stack_merged()};
    call->gets_raw_descriptors |= hook->gets_raw_descriptors;
    /* Descriptors that appeared before the call must not be charged to it. */
    if (call->gets_raw_descriptors)
        lt_fds_reconcile();
    run(hook->before, call);
    call->snapshot = lt_objects_snapshot();
    lt_ref owner = call->nested ? lt_owner() : 0;
    lt_owner_push(&outer, 0, owner ? owner : call->origin.stack);
    call_real(call, call->origin.stack, 0);
    if (!enter_again(pid))
        return;
    if (call->gets_raw_descriptors)
        lt_fds_reconcile();
    lt_owner_pop(&outer);
    if (!(address = object_of(call)))
        lt_shortage(hook->kind, hook->name, error_of(call), value_at(call, hook->size));
    record(call, address);
    lt_leave();
}

static void destroy(struct lt_call *call)
{
    const struct lt_hook *hook = call->hook;
    struct lt_release *release = &call->release;
    int32_t pid = lt_ledger->pid;
    struct lt_owner outer;

    call->nested = is_nested(call);
    uintptr_t address = object_of(call);
    call->object = (void *)address;
    call->snapshot = lt_objects_snapshot();
    *release =
        (struct lt_release){hook->kind, hook->any_kind, lt_is_library_code(call->caller), .call = hook->name};
    lt_lock();
    if (address)
        lt_release_begin(release, address);
    call->tracked = release->alias ? release->alias->object : NULL;
    run(hook->before, call);
    lt_ref owner = call->tracked ? call->tracked->handle.record->acquired.stack : lt_owner();
    lt_unlock();
    lt_owner_push(&outer, 0, owner ? owner : call->nested ? 0 : lt_stack_merged());
    lt_self.owner.misused |= release->misused;
    call_real(call, release->moment.stack, address);
    if (!enter_again(pid))
        return;
    lt_owner_pop(&outer);
    lt_lock();
    run(hook->after, call);
    lt_release_end(release, hook->refusal ? hook->refusal(call) : 0);
    lt_leave_locked();
}

static void changed(struct lt_call *call, uintptr_t address)
{
    lt_lock();
    call->object = (void *)address;
    if ((int)call->result == 0 && call->hook->describe && (call->tracked = lt_object_find(call->object)))
        call->hook->describe(call);
    run(call->hook->after, call);
    lt_unlock();
}

/* Progress calls are hot, so their object is looked up only if they acquire something. */
static void work_for(struct lt_call *call)
{
    const struct lt_hook *hook = call->hook;
    uintptr_t object = value_at(call, hook->action == LT_DELIVERS ? hook->parent : hook->object), delivered;
    int32_t pid = lt_ledger->pid;
    struct lt_owner outer;

    run(hook->before, call);
    call->snapshot = lt_objects_snapshot();
    lt_owner_push(&outer, object, 0);
    lt_self.owner.misused |= call->release.misused;
    call_real(call, 0, object);
    if (lt_ledger->pid != pid)
        return;
    lt_owner_pop(&outer);
    if (hook->action == LT_CHANGES && (hook->describe || hook->after) && lt_enter()) {
        changed(call, object);
        lt_leave();
    } else if (hook->action == LT_DELIVERS && (delivered = object_of(call)) && lt_enter()) {
        call->nested = is_nested(call);
        record(call, delivered);
        lt_leave();
    }
}

uintptr_t lt_dispatch(struct lt_call *call)
{
    enum lt_action action = call->hook->action;
    bool submits =
        call->hook->kind == LT_UCP_EP ? action == LT_DESTROYS : call->hook->sharing == LT_MAY_COMPLETE_EARLY;

    if (lt_provoking && lt_call_is_failed(call))
        return call->result;
    lt_submission_left((uintptr_t)call);
    if (submits)
        lt_submission_begin((uintptr_t)call);
    if (!(action == LT_WORKS_FOR || action == LT_DELIVERS ? lt_enter_quickly() : lt_enter()))
        call_plainly(call);
    else if (action == LT_CREATES)
        create(call);
    else if (action == LT_DESTROYS)
        destroy(call);
    else
        work_for(call);
    lt_submission_left((uintptr_t)call);
    return call->result;
}
