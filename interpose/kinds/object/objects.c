#include "kinds/object/objects.h"

#include "core/index.h"
#include "core/ledger.h"
#include "kinds/heap/heap.h"
#include "kinds/mapping/mappings.h"
#include "kinds/mapping/registered.h"
#include "record/owner.h"

static struct lt_object *all, *watched;
static struct lt_index groups; /* to objects that have nothing but children */
static _Atomic uint64_t unmatched;

atomic_int lt_submissions;
_Thread_local uintptr_t lt_submission_frame;

struct lt_snapshot lt_objects_snapshot(void)
{
    return (struct lt_snapshot){lt_last_serial(), unmatched};
}

uint64_t lt_objects_note_unmatched(void)
{
    return ++unmatched;
}

struct lt_object *lt_object_find(const void *address)
{
    const struct lt_alias *alias = address ? lt_alias_live(lt_address_find((uintptr_t)address)) : NULL;

    return alias ? alias->object : NULL;
}

lt_ref lt_object_stack(uintptr_t address)
{
    lt_lock();
    const struct lt_object *object = lt_object_find((const void *)address);
    lt_ref stack = object ? object->handle.record->acquired.stack : 0;
    lt_unlock();
    return stack;
}

void lt_object_link(struct lt_object *object, struct lt_object *parent)
{
    struct lt_link **end = &object->parents, *link;
    size_t count = 0;

    for (; *end; end = &(*end)->further, count++)
        if ((*end)->parent == parent)
            return;
    if (!parent || parent == object || !(link = lt_alloc(sizeof *link)))
        return;
    *link = (struct lt_link){.parent = parent, .child = object};
    *end = link;
    DL_APPEND(parent->children, link);
    if (count < LT_MAX_PARENTS && parent->handle.record)
        object->handle.record->parents[count] = parent->handle.record->serial;
}

void lt_object_add_parent(struct lt_object *object, const void *address)
{
    lt_object_link(object, lt_object_find(address));
}

void lt_object_join(struct lt_object *object, uint64_t group)
{
    struct lt_object *parent = (struct lt_object *)lt_index_get(&groups, group);

    if (!parent && (parent = lt_alloc(sizeof *parent)))
        lt_index_put(&groups, group, (uintptr_t)parent);
    lt_object_link(object, parent);
}

struct lt_link *lt_group_members(uint64_t group)
{
    const struct lt_object *parent = (const struct lt_object *)lt_index_get(&groups, group);

    return parent ? parent->children : NULL;
}

static void unlink_from_parent(struct lt_link *link)
{
    if (link->parent)
        DL_DELETE(link->parent->children, link);
    link->parent = NULL;
}

static void unlink_from_parents(struct lt_object *object)
{
    for (struct lt_link *link; (link = object->parents);) {
        object->parents = link->further;
        unlink_from_parent(link);
        lt_free(link, sizeof *link);
    }
}

void lt_object_forget_parents(struct lt_object *object)
{
    unlink_from_parents(object);
    memset(object->handle.record->parents, 0, sizeof object->handle.record->parents);
}

void lt_object_registers(struct lt_object *object, const void *start, size_t size)
{
    if (object->registered.end)
        lt_registered_remove(object->registered, object->handle.record);
    object->registered = (struct lt_range){0, 0};
    if ((uintptr_t)start + size > (uintptr_t)start) {
        object->registered = (struct lt_range){(uintptr_t)start, (uintptr_t)start + size};
        lt_registered_add(object->registered, object->handle.record, lt_mapping_next_epoch());
    }
}

void lt_object_watch(struct lt_object *object, bool (*is_gone)(const struct lt_object *), uintptr_t context)
{
    if (!object->prev)
        DL_APPEND(watched, object);
    object->is_gone = is_gone;
    object->context = context;
}

static bool block_is_gone(const struct lt_object *object)
{
    struct lt_block block;

    return !lt_block_find(object->handle.record->id, &block) || block.site != object->context;
}

void lt_object_keep_pointer(struct lt_object *object, const void *pointer)
{
    lt_object_watch(object, NULL, (uintptr_t)pointer);
}

static void visit_kept_pointers(lt_root_visitor *visit)
{
    const struct lt_object *object;

    DL_FOREACH(watched, object)
        if (!object->is_gone)
            visit(&object->context, sizeof object->context);
}

void lt_object_end(struct lt_object *object)
{
    lt_object_registers(object, NULL, 0);
    object->handle.record->flags &= ~(LT_RELEASING | LT_CLOSING);
    lt_handle_release(&object->handle, NULL);
    unlink_from_parents(object);
    while (object->children)
        unlink_from_parent(object->children);
    if (object->request)
        object->request->closes = NULL;
    if (object->closes) {
        object->closes->handle.record->released.time = 0;
        lt_object_end(object->closes);
    }
    if (object->prev)
        DL_DELETE(watched, object);
    DL_DELETE2(all, object, earlier, later);
    lt_free(object, sizeof *object);
}

bool lt_object_drop_alias(struct lt_alias *alias)
{
    struct lt_object *object = alias->object;

    lt_alias_remove(alias);
    return --object->aliases == 0;
}

/* The object went with its parent, or by a route without hooks. When that was is unknown, so it is not
 * reported as a late release. */
static void end_unseen(struct lt_alias *alias)
{
    struct lt_object *object = alias->object;

    if (lt_object_drop_alias(alias)) {
        object->handle.record->flags &= ~LT_OUTLIVED;
        lt_object_end(object);
    }
}

/* A library gives the same address out twice only for a static object. This one is a heap block, so an older
 * object at its address must have been freed. */
void lt_object_is_block(struct lt_object *object)
{
    struct lt_alias *alias = lt_alias_live(lt_address_find(object->handle.record->id));
    struct lt_block block;

    if (!lt_block_find(object->handle.record->id, &block))
        return;
    lt_object_watch(object, block_is_gone, block.site);
    if (alias && alias->older && !alias->older->releaser)
        end_unseen(alias->older);
}

static void end_those_gone(void)
{
    struct lt_object *object, *next;

    DL_FOREACH_SAFE(watched, object, next) {
        struct lt_alias *alias = lt_alias_live(lt_address_find(object->handle.record->id));

        if (!object->is_gone || object->handle.record->flags & LT_RELEASING || !object->is_gone(object))
            continue;
        if (object->request) {
            object->handle.record->released.time = 0;
            lt_object_end(object);
        } else if (alias && alias->object == object && lt_object_drop_alias(alias)) {
            lt_object_end(object);
        }
    }
}

void lt_object_add_alias(struct lt_object *object, uintptr_t address)
{
    struct lt_alias *old = lt_alias_live(lt_address_find(address));
    struct lt_address *entry;

    if (old)
        end_unseen(old);
    if ((entry = lt_address_add(address)) && lt_alias_add(entry, object))
        object->aliases++;
}

void lt_object_skip(uintptr_t address)
{
    struct lt_address *entry = lt_address_find(address);

    if (entry)
        lt_address_remember(entry, NULL);
}

static struct lt_object *take_over(struct lt_object *object, struct lt_origin origin)
{
    struct lt_handle_record *record = object->handle.record;

    record->acquired.stack = origin.stack;
    record->acquired.call = lt_ledger_constant(origin.call);
    record->owner = lt_owner();
    return object;
}

static struct lt_object *make(enum lt_kind kind, uintptr_t address, struct lt_origin origin)
{
    struct lt_address *entry = lt_address_add(address);
    struct lt_object *object = entry ? lt_alloc(sizeof *object) : NULL;

    if (!object || !lt_alias_add(entry, object))
        return NULL;
    object->aliases = 1;
    DL_APPEND2(all, object, earlier, later);
    lt_handle_begin(&object->handle, kind, address, origin);
    return object;
}

struct lt_object *lt_object_begin(enum lt_kind kind, uintptr_t address, struct lt_origin origin,
                                  struct lt_snapshot snapshot, enum lt_address_sharing sharing)
{
    struct lt_address *entry = lt_address_find(address);
    struct lt_alias *alias = lt_alias_live(entry);
    struct lt_handle_record *old = alias ? alias->object->handle.record : NULL;
    bool alike = alias && old->kind == kind && !alias->object->orphaned;
    struct lt_object *object;

    if (sharing == LT_MAY_COMPLETE_EARLY && entry && entry->unmatched_at > snapshot.unmatched) {

        lt_address_remember(entry, NULL);
        return NULL;
    }
    if (alike && sharing == LT_COUNTING) {
        old->bytes++;
        return NULL;
    }
    if (alike && old->owner && old->serial > snapshot.serial && old->acquired.thread == lt_self_id())
        return take_over(alias->object, origin);
    if (alias && !(alike && (sharing == LT_SHARED || sharing == LT_REFERENCED)))
        end_unseen(alias);
    if ((object = make(kind, address, origin)) && sharing == LT_COUNTING) {
        object->handle.record->flags = LT_COUNTED;
        object->handle.record->bytes = 1;
    }
    if (object)
        object->is_reference = sharing == LT_REFERENCED;
    return object;
}

static void flag_reached(const struct lt_reached *reached)
{
    for (const struct lt_object *object = all; object; object = object->later)
        if (reached->address(object->handle.record->id))
            object->handle.record->flags |= LT_REACHABLE;
}

static void start(void)
{
    lt_owner_stack_of = lt_object_stack;
}

static void after_fork(void)
{
    lt_addresses_after_fork();
    lt_index_abandon(&groups);
    all = watched = NULL;
    lt_submissions = lt_submission_frame != 0;
}

const struct lt_tracker lt_object_tracker = {
    .start = start,
    .after_fork = after_fork,
    .reconcile = end_those_gone,
    .scan_roots = visit_kept_pointers,
    .after_scan = flag_reached,
};
