/* CUDA's contexts, what goes with them, and what the runtime keeps for itself. */
#include "core/index.h"
#include "fabric/cuda_hooks.h"
#include "format/known.h"
#include "os/image.h"

/* The objects that have a runtime in them. nvcc links it statically by default, and libraries strip it, so it
 * is known by what it does: before anything else it asks the driver for its private tables. */
static struct lt_index runtimes;

static uint64_t identity_of(const struct link_map *map)
{
    return lt_hash(map->l_addr, map->l_name, strlen(map->l_name)) | 1;
}

void lt_cuda_note_runtime(struct lt_call *call)
{
    const struct link_map *map = lt_dso_at(call->caller);

    if (map)
        lt_index_put(&runtimes, identity_of(map), true);
}

static bool links_driver(const struct link_map *map)
{
    const char *names = lt_dynamic_address(map, DT_STRTAB);

    for (const Elf64_Dyn *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED &&
            strncmp(names + entry->d_un.d_val, lt_cuda_driver, strlen(lt_cuda_driver)) == 0)
            return true;
    return false;
}

/* The runtime never links the driver, but the program that it is linked into may. */
static bool is_from_runtime(const struct lt_call *call)
{
    const struct link_map *map = lt_dso_at(call->caller);

    return map && lt_index_get(&runtimes, identity_of(map)) && (call->hook->looked_up || !links_driver(map));
}

static bool is_live(uintptr_t address, enum lt_kind kind)
{
    lt_lock();
    const struct lt_object *object = lt_object_find((const void *)address);
    bool live = object && object->handle.record->kind == kind;
    lt_unlock();
    return live;
}

/* The runtime loads the program's kernels in whichever test first needs them, and keeps them. */
uintptr_t lt_cuda_loaded(const struct lt_call *call)
{
    return is_from_runtime(call) ? 0 : lt_cuda_stored(call, 0);
}

uintptr_t lt_cuda_unloaded(const struct lt_call *call)
{
    return is_from_runtime(call) && !is_live(call->arguments[0], call->hook->kind) ? 0 : call->arguments[0];
}

bool lt_cuda_ask(const struct lt_call *call, const char *name, uintptr_t a, uintptr_t b, uintptr_t c)
{
    CUresult (*function)(uintptr_t, uintptr_t, uintptr_t) =
        !lt_self.busy && *lt_recording ? lt_sibling(call, name) : NULL;
    int saved_errno = errno;
    bool answered = function && function(a, b, c) == CUDA_SUCCESS;

    errno = saved_errno;
    return answered;
}

static uintptr_t primary_of(uintptr_t device)
{
    return lt_cuda_key(LT_CU_PRIMARY_CONTEXT, (unsigned)device);
}

void lt_cuda_in_context(struct lt_call *call)
{
    CUcontext context = NULL;
    CUdevice device = 0;

    if (lt_cuda_ask(call, "cuCtxGetCurrent", (uintptr_t)&context, 0, 0) && context)
        lt_cuda_ask(call, "cuCtxGetDevice", (uintptr_t)&device, 0, 0);
    call->scratch[LT_CUDA_CONTEXT] = (uintptr_t)context;
    call->scratch[LT_CUDA_DEVICE] = (unsigned)device;
    lt_dispatch(call);
}

/* Gives the object to the context that lt_cuda_in_context() found, if it has looked. */
static void join_context(struct lt_call *call)
{
    uintptr_t context = call->scratch[LT_CUDA_CONTEXT], primary = primary_of(call->scratch[LT_CUDA_DEVICE]);
    bool created = is_live(context, LT_CU_CONTEXT);

    if (!context)
        return;
    lt_object_add_parent(call->tracked, (const void *)(created ? context : primary));
    /* Any other is the primary context or a view of it, though no hook need have seen it retained. */
    if (!created)
        lt_object_join(call->tracked, primary);
    lt_object_join(call->tracked, context);
}

struct lt_text lt_cuda_describe_as(struct lt_call *call, const char *noun, uintptr_t handle)
{
    struct lt_text text = LT_DESCRIBE_OBJECT(call, "%s 0x%lx", noun, handle);
    uint64_t bytes = call->tracked->handle.record->bytes;

    if (bytes)
        lt_text_printf(&text, " of %lu byte%s", bytes, bytes == 1 ? "" : "s");
    if (call->scratch[LT_CUDA_CONTEXT])
        lt_text_printf(&text, " on device %lu", call->scratch[LT_CUDA_DEVICE]);
    join_context(call);
    return text;
}

/* Only a created context can be attached to. A primary one is retained instead. */
uintptr_t lt_cuda_attached(const struct lt_call *call)
{
    return is_live(lt_cuda_stored(call, 0), LT_CU_CONTEXT) ? lt_cuda_stored(call, 0) : 0;
}

uintptr_t lt_cuda_detached(const struct lt_call *call)
{
    return !call->nested && is_live(call->arguments[0], LT_CU_CONTEXT) ? call->arguments[0] : 0;
}

void lt_cuda_describe_context(struct lt_call *call)
{
    lt_cuda_describe_as(call, "context", (uintptr_t)call->object);
    lt_object_join(call->tracked, lt_cuda_key(LT_CU_CONTEXT, (uintptr_t)call->object));
}

static void free_contents(const struct lt_call *call, uint64_t context)
{
    if (lt_group_members(context))
        lt_release_group(context, call->snapshot, lt_moment_now(call->hook->name));
}

void lt_cuda_context_destroyed(struct lt_call *call)
{
    const struct lt_link *link, *next;

    if (!call->object || call->hook->refusal(call))
        return;
    free_contents(call, (uintptr_t)call->object);
    /* A destroy ends every attachment. */
    DL_FOREACH_SAFE(lt_group_members(lt_cuda_key(LT_CU_CONTEXT, (uintptr_t)call->object)), link, next)
        lt_release_implied(link->child, call->snapshot, call->release.moment);
}

void lt_cuda_context_detached(struct lt_call *call)
{
    const struct lt_object *other = lt_object_find(call->object);

    if (!other || other->handle.record->serial > call->snapshot.serial)
        lt_cuda_context_destroyed(call);
}

uintptr_t lt_cuda_primary(const struct lt_call *call)
{
    if (call->nested || is_from_runtime(call))
        return 0;
    if (call->hook->action == LT_DESTROYS)
        return primary_of(call->arguments[0]);
    return lt_cuda_succeeded(call) ? primary_of(call->arguments[1]) : 0;
}

void lt_cuda_describe_primary(struct lt_call *call)
{
    LT_DESCRIBE_OBJECT(call, "reference to the primary context of device %u", (unsigned)call->arguments[1]);
}

static bool is_inactive(const struct lt_call *call, uintptr_t device)
{
    unsigned flags;
    int active = 1;

    return lt_cuda_ask(call, "cuDevicePrimaryCtxGetState", device, (uintptr_t)&flags, (uintptr_t)&active) &&
           !active;
}

/* Only the retain that makes the context is worth a search for descriptors. Others may be frequent. */
void lt_cuda_retain_primary(struct lt_call *call)
{
    call->gets_raw_descriptors = is_inactive(call, call->arguments[1]);
    lt_dispatch(call);
}

/* If this is a package's release at exit, the command counts them as leaks after all. */
static void note_contents(const struct lt_call *call, uint64_t context)
{
    struct lt_moment moment = lt_moment_now(call->hook->name);
    const struct lt_link *link;

    DL_FOREACH(moment.scope ? NULL : lt_group_members(context), link)
        if (link->child->handle.record->serial <= call->snapshot.serial &&
            lt_kind_parent_rule(link->child->handle.record->kind) == LT_FREED_WITH_CONTEXT)
            lt_handle_event(LT_FREED_WITH_PRIMARY, link->child->handle.record, NULL, moment, 0);
}

/* Only the driver knows whether that was the last reference. The runtime's own release, at exit, excuses
 * nothing: if it did, no cudaMalloc could ever be a leak. */
void lt_cuda_release_primary(struct lt_call *call)
{
    lt_dispatch(call);
    if (call->object && lt_cuda_succeeded(call) && is_inactive(call, call->arguments[0]) &&
        lt_enter_locked()) {
        note_contents(call, (uintptr_t)call->object);
        free_contents(call, (uintptr_t)call->object);
        lt_leave_locked();
    }
}

/* The references to it remain. */
void lt_cuda_primary_was_reset(struct lt_call *call)
{
    if (lt_cuda_succeeded(call))
        free_contents(call, primary_of(call->arguments[0]));
}
