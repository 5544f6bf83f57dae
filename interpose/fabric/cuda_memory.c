/* CUDA's memory: pools, virtual memory, and the descriptors by which it is shared. */
#include "fabric/cuda_hooks.h"
#include "kinds/fd/descriptors.h"

/* Groups that hold every object of their kind. */
#define RANGES lt_cuda_key(LT_CU_ADDRESS_RANGE, 0)
#define MAPPINGS lt_cuda_key(LT_CU_MAPPING, 0)

void lt_cuda_describe_pitched(struct lt_call *call)
{
    call->tracked->handle.record->bytes = lt_cuda_stored(call, 1) * call->arguments[3];
    lt_cuda_describe_as(call, "device memory", (uintptr_t)call->object);
}

void lt_cuda_describe_managed(struct lt_call *call)
{
    lt_cuda_describe_as(call, "managed memory", (uintptr_t)call->object);
}

void lt_cuda_describe_pooled(struct lt_call *call)
{
    lt_cuda_describe_as(call, "pool memory", (uintptr_t)call->object);
}

void lt_cuda_describe_pool_import(struct lt_call *call)
{
    lt_cuda_describe_as(call, "imported pool memory", (uintptr_t)call->object);
}

void lt_cuda_describe_retained(struct lt_call *call)
{
    struct lt_text text =
        lt_cuda_describe_as(call, "reference to allocation handle", lt_cuda_stored(call, 0));
    const struct lt_alias *alias = lt_address_find((uintptr_t)call->object)->aliases;
    uint64_t held = 0;

    for (; alias && held < 100; alias = alias->older)
        held++;
    if (!alias && held > 1)
        lt_text_printf(&text, ", which raised its count to %lu", held);
}

static struct lt_range extent_of(const struct lt_object *object)
{
    const struct lt_handle_record *record = object->handle.record;
    uintptr_t start = lt_cuda_key(record->kind, record->id);

    return (struct lt_range){start, start + record->bytes};
}

void lt_cuda_describe_range(struct lt_call *call)
{
    lt_cuda_describe_as(call, "address range", extent_of(call->tracked).start);
    lt_object_join(call->tracked, RANGES);
}

static struct lt_object *range_around(uintptr_t address)
{
    struct lt_object *range = lt_object_find((const void *)lt_cuda_key(LT_CU_ADDRESS_RANGE, address));

    for (const struct lt_link *link = lt_group_members(RANGES); link && !range; link = link->next)
        if (lt_within(extent_of(link->child), address))
            range = link->child;
    return range;
}

/* The handle is no parent: it may be released at once, and the mapping keeps the memory. */
void lt_cuda_describe_mapping(struct lt_call *call)
{
    struct lt_text text = lt_cuda_describe_as(call, "mapping", call->arguments[0]);

    lt_text_printf(&text, " from allocation handle 0x%lx", call->arguments[3]);
    lt_object_link(call->tracked, range_around(call->arguments[0]));
    lt_object_join(call->tracked, MAPPINGS);
}

/* One call may unmap several mappings. The hook's row has released the first. */
void lt_cuda_unmapped(struct lt_call *call)
{
    struct lt_range rest = {call->tracked ? extent_of(call->tracked).end : call->arguments[0],
                            call->arguments[0] + call->arguments[1]};
    const struct lt_link *link, *next;
    struct lt_object *mapping;

    if (!call->object || call->hook->refusal(call) || rest.start >= rest.end)
        return;
    struct lt_moment moment = lt_moment_now(call->hook->name);
    while (rest.start < rest.end &&
           (mapping = lt_object_find((const void *)lt_cuda_key(LT_CU_MAPPING, rest.start))) &&
           mapping->handle.record->bytes) {
        rest.start = extent_of(mapping).end;
        lt_release_implied(mapping, call->snapshot, moment);
    }
    /* There was a gap. */
    if (rest.start < rest.end)
        DL_FOREACH_SAFE(lt_group_members(MAPPINGS), link, next)
            if (lt_within(rest, extent_of(link->child).start))
                lt_release_implied(link->child, call->snapshot, moment);
}

/* However the driver came by the descriptor, it is now the program's to close. */
static void export_descriptor(struct lt_call *call, bool is_descriptor)
{
    lt_dispatch(call);
    if (is_descriptor && lt_cuda_succeeded(call) && call->arguments[0] &&
        *(const int *)call->arguments[0] >= 0)
        lt_fd_opened(*(const int *)call->arguments[0], call->hook->name, NULL);
}

void lt_cuda_exports(struct lt_call *call)
{
    export_descriptor(call, (int)call->arguments[2] == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
}

void lt_cuda_exports_range(struct lt_call *call)
{
    enum {
        DMA_BUF_FD = 1 /* CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, from CUDA 11.7 */
    };

    export_descriptor(call, (int)call->arguments[3] == DMA_BUF_FD);
}

/* The driver takes the descriptor, and closes it when it likes. */
void lt_cuda_describe_external(struct lt_call *call)
{
    enum {
        TIMELINE_SEMAPHORE_FD =
            9 /* CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD, from CUDA 11.2 */
    };
    const CUDA_EXTERNAL_MEMORY_HANDLE_DESC *memory = lt_argument(call, 1);
    const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC *semaphore = lt_argument(call, 1);

    if (call->hook->kind == LT_CU_EXTERNAL_MEM) {
        lt_cuda_describe_as(call, "external memory", (uintptr_t)call->object);
        if (memory->type == CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD)
            lt_fd_set_holder(memory->handle.fd, NULL, call->origin.stack);
    } else {
        lt_cuda_describe_as(call, "external semaphore", (uintptr_t)call->object);
        if (semaphore->type == CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD ||
            (int)semaphore->type == TIMELINE_SEMAPHORE_FD)
            lt_fd_set_holder(semaphore->handle.fd, NULL, call->origin.stack);
    }
}
