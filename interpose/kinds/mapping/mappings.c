#include "kinds/mapping/mappings.h"

#include <sys/mman.h>

#include "core/libraries.h"
#include "core/maps.h"
#include "core/pool.h"
#include "kinds/fd/descriptors.h"
#include "kinds/fd/table.h"
#include "kinds/mapping/registered.h"
#include "record/limits.h"
#include "record/provoke.h"
#include "record/shortage.h"
#include "stack/context.h"
#include "stack/python/frames.h"

static uint64_t last_epoch;

static void resize(struct lt_mapping *mapping, uintptr_t start, uintptr_t end)
{
    mapping->range = (struct lt_range){start, end};
    if (mapping->handle.record) {
        mapping->handle.record->id = start;
        mapping->handle.record->bytes = end - start;
    }
}

static void add_piece(const struct lt_mapping *model, struct lt_range range)
{
    struct lt_mapping *piece = lt_alloc(sizeof *piece);

    if (!piece)
        return;
    *piece = (struct lt_mapping){.epoch = model->epoch,
                                 .reservation = model->reservation,
                                 .ring = model->ring,
                                 .anonymous = model->anonymous};
    if (model->handle.record)
        lt_handle_begin_piece(&piece->handle, model->handle.record);
    resize(piece, range.start, range.end);
    if (model->handle.record)
        lt_handle_publish(&piece->handle);
    lt_mapping_insert(piece);
}

enum removal {
    RELEASING,
    MOVING
};

static void remove_range(struct lt_range cut, uint64_t epoch, const char *call, enum removal removal)
{
    struct lt_mapping *mapping;

    for (uintptr_t at = cut.start; (mapping = lt_mapping_from(at)) && mapping->range.start < cut.end;) {
        struct lt_range old = mapping->range;

        at = old.end;
        if (mapping->epoch > epoch)
            continue;
        if (old.start < cut.start) {
            resize(mapping, old.start, cut.start);
            if (old.end > cut.end)
                add_piece(mapping, (struct lt_range){cut.end, old.end});
        } else if (old.end > cut.end) {
            resize(mapping, cut.end, old.end);
        } else {
            if (mapping->handle.record && removal == MOVING)
                lt_handle_discard(&mapping->handle);
            else if (mapping->handle.record)
                lt_handle_release(&mapping->handle, call);
            lt_mapping_erase(mapping);
        }
    }
}

static struct lt_range pages_of(const void *address, size_t size)
{
    return (struct lt_range){(uintptr_t)address, (uintptr_t)address + lt_round_to_pages(size)};
}

uint64_t lt_mapping_epoch(void)
{
    uint64_t epoch = 0;

    /* Taking the lock also keeps memory mapped while the scan, or a walk of Python's frames, reads it. */
    if (lt_enter_memory_briefly()) {
        lt_lock();
        epoch = last_epoch;
        lt_python_wait_for_readers();
        lt_leave_locked();
    }
    return epoch;
}

uint64_t lt_mapping_next_epoch(void)
{
    return ++last_epoch;
}

/* The mappings of an io_uring are inner to its descriptor, until that is closed. */
static void leave_ring(uint64_t serial)
{
    struct lt_mapping *mapping;

    for (uintptr_t at = 0; (mapping = lt_mapping_from(at)); at = mapping->range.end) {
        if (mapping->ring != serial || !mapping->handle.record)
            continue;
        mapping->ring = 0;
        mapping->handle.record->owner = 0;
        mapping->handle.record->flags &= ~LT_TAKEN_OVER;
    }
}

static void join_ring(struct lt_mapping *mapping, int fd)
{
    struct lt_handle_record *record = mapping->handle.record;
    const struct lt_handle_record *ring;

    if (record->owner || lt_in_vfork_child() ||
        !(ring = lt_fd_ring_mapped(fd, record->acquired.stack, leave_ring)))
        return;
    mapping->ring = ring->serial;
    record->owner = ring->acquired.stack;
    record->flags |= LT_TAKEN_OVER;
}

static struct lt_mapping *add_new(struct lt_range range, int flags, int fd, struct lt_origin origin,
                                  bool is_arena)
{
    const struct lt_mapping *under = flags & MAP_FIXED ? lt_mapping_from(range.start) : NULL;
    struct lt_mapping *mapping = lt_alloc(sizeof *mapping);

    if (!mapping)
        return NULL;
    mapping->epoch = ++last_epoch;
    mapping->reservation = under && under->range.start < range.end ? under->reservation : last_epoch;
    mapping->anonymous = flags & MAP_ANONYMOUS;
    mapping->by_interpreter = is_arena;
    if (flags & MAP_FIXED)
        lt_registered_unmapped(range, last_epoch, origin.call);
    remove_range(range, last_epoch, flags & MAP_FIXED ? origin.call : NULL, RELEASING);

    struct lt_handle_record *record = lt_handle_begin(&mapping->handle, LT_MAPPING, (uint64_t)fd, origin);
    if (!mapping->anonymous) {
        lt_fd_describe(record);
        if (strcmp(record->detail, "anon_inode:[io_uring]") == 0)
            join_ring(mapping, fd);
    } else {
        record->flags = (flags & MAP_TYPE) == MAP_PRIVATE ? LT_MEMORY | (is_arena ? LT_ARENA : 0) : 0;
        LT_DESCRIBE(record, "%s anonymous memory", record->flags ? "private" : "shared");
    }
    resize(mapping, range.start, range.end);
    lt_handle_publish(&mapping->handle);
    lt_mapping_insert(mapping);
    return mapping;
}

void lt_mapped(void *address, size_t size, int flags, int fd, const char *call)
{
    struct lt_origin origin = {call, 0};
    const struct lt_stack *stack = NULL;

    if (address == MAP_FAILED)
        lt_acquire_failed(LT_MAPPING, call, errno, size);
    if (address == MAP_FAILED || !lt_enter_memory_briefly())
        return;
    /* The interpreter maps memory for its own frames, at moments when they cannot be walked. */
    if (!(flags & MAP_ANONYMOUS) || (flags & MAP_TYPE) != MAP_PRIVATE)
        origin.stack = lt_stack_merged();
    else if ((stack = lt_stack_native()))
        origin.stack = lt_stack_ref(stack);
    bool is_arena = stack && lt_python_is_loaded() && lt_python_is_interpreter(lt_dso_at(stack->caller));
    lt_lock();
    if (add_new(pages_of(address, size), flags, fd, origin, is_arena) && is_arena)
        lt_limits_charge(LT_HEAP, size);
    lt_leave_locked();
}

void lt_unmapped(void *address, size_t size, uint64_t epoch, const char *call)
{
    if (!lt_enter_memory_briefly())
        return;
    lt_lock();
    lt_registered_unmapped(pages_of(address, size), epoch, call);
    remove_range(pages_of(address, size), epoch, call, RELEASING);
    lt_leave_locked();
}

void lt_segment_attached(void *address, int segment, bool replaces)
{
    if (address == MAP_FAILED)
        lt_acquire_failed(LT_MAPPING, "shmat", errno, 0);
    if (address == MAP_FAILED || !lt_enter_memory())
        return;
    struct lt_origin origin = {"shmat", lt_stack_merged()};
    size_t size = lt_segment_size(segment);
    int flags = MAP_SHARED | MAP_ANONYMOUS | (replaces ? MAP_FIXED : 0);
    lt_lock();
    const struct lt_mapping *mapping =
        size ? add_new(pages_of(address, size), flags, -1, origin, false) : NULL;
    if (mapping)
        LT_DESCRIBE(mapping->handle.record, "attached System V segment %u", (unsigned)segment);
    lt_leave_locked();
}

/* The program may have unmapped parts of it, and the kernel detaches all that are left. */
void lt_segment_detached(const void *address, uint64_t epoch)
{
    if (!lt_enter_memory_locked())
        return;
    const struct lt_mapping *piece = lt_mapping_from((uintptr_t)address);
    uint64_t attachment = piece && piece->range.start == (uintptr_t)address ? piece->epoch : 0;
    while (piece && piece->epoch == attachment && attachment <= epoch) {
        struct lt_range range = piece->range;

        lt_registered_unmapped(range, epoch, "shmdt");
        remove_range(range, epoch, "shmdt", RELEASING);
        piece = lt_mapping_from(range.end);
    }
    lt_leave_locked();
}

/* A mapping that moves or changes size is still the resource that was first asked for. */
void lt_remapped(void *old_address, size_t old_size, void *address, size_t size, uint64_t epoch)
{
    /* If its record is gone or never was, it is still kept as memory that the scan may have to read. */
    struct lt_mapping model = {.reservation = (uintptr_t)address, .anonymous = true};
    struct lt_handle_record record;

    if (address == MAP_FAILED)
        lt_acquire_failed(LT_MAPPING, "mremap", errno, size);
    if (address == MAP_FAILED || !lt_enter_memory_locked())
        return;
    const struct lt_mapping *old = lt_mapping_from((uintptr_t)old_address);
    if (old && lt_within(old->range, (uintptr_t)old_address) && old->epoch <= epoch) {
        model = *old;
        if (old->handle.record) {
            record = *old->handle.record;
            model.handle.record = &record;
        }
    }
    model.epoch = ++last_epoch;
    if (address != old_address)
        lt_registered_unmapped(pages_of(old_address, old_size), epoch, "mremap");
    else if (size < old_size)
        lt_registered_unmapped(
            (struct lt_range){pages_of(address, size).end, pages_of(address, old_size).end}, epoch, "mremap");
    if (old_size)
        remove_range(pages_of(old_address, old_size), epoch, "mremap", MOVING);
    remove_range(pages_of(address, size), last_epoch, "mremap", RELEASING);
    add_piece(&model, pages_of(address, size));
    lt_leave_locked();
}

static bool any_has_hole(const struct lt_scope *scope)
{
    const struct lt_mapping *mapping;
    const struct lt_handle *handle;

    if (scope) {
        DL_FOREACH(scope->handles, handle)
            if (handle->record->kind == LT_MAPPING && !(handle->record->flags & LT_MEMORY) &&
                lt_has_hole(
                    (struct lt_range){handle->record->id, handle->record->id + handle->record->bytes}))
                return true;
        return false;
    }
    for (uintptr_t at = 0; (mapping = lt_mapping_from(at)); at = mapping->range.end)
        if (lt_has_hole(mapping->range))
            return true;
    return false;
}

/* Forgets what was unmapped behind the hooks' back: among the scope's mappings, or with NULL among all. */
static void forget_unmapped(const struct lt_scope *scope)
{
    struct lt_maps maps;
    uintptr_t at = 0;

    if (!any_has_hole(scope) || !lt_maps_read(&maps))
        return;
    for (size_t i = 0; i < maps.count; at = maps.areas[i++].range.end)
        if (at < maps.areas[i].range.start)
            remove_range((struct lt_range){at, maps.areas[i].range.start}, last_epoch, NULL, RELEASING);
    lt_maps_free(&maps);
}

static void forget_all_unmapped(void)
{
    forget_unmapped(NULL);
}

/* The scan does not follow pointers to a file's pages. */
static void flag_kept(const struct lt_reached *reached)
{
    const struct lt_mapping *mapping;

    for (uintptr_t at = 0; lt_failed_stack && (mapping = lt_mapping_from(at)); at = mapping->range.end)
        if (!mapping->anonymous && mapping->handle.record &&
            reached->number(mapping->handle.record, mapping->range.start, sizeof(void *)))
            mapping->handle.record->flags |= LT_REACHABLE;
}

static void after_fork(void)
{
    struct lt_mapping *mapping;

    for (uintptr_t at = 0; (mapping = lt_mapping_from(at)); at = mapping->range.end)
        mapping->handle = (struct lt_handle){0};
    lt_registered_after_fork();
}

const struct lt_tracker lt_mapping_tracker = {
    .after_fork = after_fork,
    .at_scope_end = forget_unmapped,
    .at_process_end = forget_all_unmapped,
    .after_scan = flag_kept,
};
