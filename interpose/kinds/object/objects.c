#include "kinds/object/objects.h"

#include "core/index.h"
#include "core/ledger.h"
#include "kinds/heap/heap.h"
#include "kinds/mapping/registered.h"
#include "record/owner.h"

static struct lt_object *watched;
static struct lt_index groups; /* to objects that have nothing but children */
static _Atomic uint64_t unmatched;

atomic_int lt_submissions;

struct lt_mark lt_objects_mark(void)
{
    return (struct lt_mark){lt_last_serial(), unmatched};
}

uint64_t lt_objects_note_unmatched(void)
{
    return ++unmatched;
}

struct lt_object *lt_object_find(const void *address)
{
    const struct lt_name *name = address ? lt_name_live(lt_place_find((uintptr_t)address)) : NULL;

    return name ? name->object : NULL;
}

lt_ref lt_object_stack(uintptr_t address)
{
    const struct lt_object *object;
    lt_ref stack;

    lt_lock();
    object = lt_object_find((const void *)address);
    stack = object ? object->handle.record->acquired.stack : 0;
    lt_unlock();
    return stack;
}

struct lt_text lt_object_detail(struct lt_object *object)
{
    return lt_handle_detail(object->handle.record);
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
        lt_registered_add(object->registered, object->handle.record);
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

void lt_object_hides(struct lt_object *object, const void *pointer)
{
    lt_object_watch(object, NULL, (uintptr_t)pointer);
}

void lt_objects_hidden_pointers(void (*visit)(const void *, size_t))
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
    lt_free(object, sizeof *object);
}

bool lt_object_drop_name(struct lt_name *name)
{
    struct lt_object *object = name->object;

    lt_name_remove(name);
    return --object->names == 0;
}

/* It went with its parent, or by a route without hooks. When that was is unknown, so it is not late. */
static void vanish(struct lt_name *name)
{
    struct lt_object *object = name->object;

    if (lt_object_drop_name(name)) {
        object->handle.record->flags &= ~LT_OUTLIVED;
        lt_object_end(object);
    }
}

/* Only a static object is ever given out twice, so an older one at a block's address has been freed. */
void lt_object_is_block(struct lt_object *object)
{
    struct lt_name *name = lt_name_live(lt_place_find(object->handle.record->id));
    struct lt_block block;

    if (!lt_block_find(object->handle.record->id, &block))
        return;
    lt_object_watch(object, block_is_gone, block.site);
    if (name && name->older && !name->older->releaser)
        vanish(name->older);
}

void lt_objects_reconcile(void)
{
    struct lt_object *object, *next;

    DL_FOREACH_SAFE(watched, object, next) {
        struct lt_name *name = lt_name_live(lt_place_find(object->handle.record->id));

        if (!object->is_gone || object->handle.record->flags & LT_RELEASING || !object->is_gone(object))
            continue;
        if (object->request) {
            object->handle.record->released.time = 0;
            lt_object_end(object);
        } else if (name && name->object == object && lt_object_drop_name(name)) {
            lt_object_end(object);
        }
    }
}

void lt_object_add_name(struct lt_object *object, uintptr_t address)
{
    struct lt_name *old = lt_name_live(lt_place_find(address));
    struct lt_place *place;

    if (old)
        vanish(old);
    if ((place = lt_place_at(address)) && lt_name_add(place, object))
        object->names++;
}

void lt_object_skip(uintptr_t address)
{
    struct lt_place *place = lt_place_find(address);

    if (place)
        lt_place_remember(place, NULL);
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
    struct lt_place *place = lt_place_at(address);
    struct lt_object *object = place ? lt_alloc(sizeof *object) : NULL;

    if (!object || !lt_name_add(place, object))
        return NULL;
    object->names = 1;
    lt_handle_begin(&object->handle, kind, address, origin);
    return object;
}

struct lt_object *lt_object_begin(enum lt_kind kind, uintptr_t address, struct lt_origin origin,
                                  struct lt_mark mark, enum lt_sharing_of_address sharing)
{
    struct lt_place *place = lt_place_find(address);
    struct lt_name *name = lt_name_live(place);
    struct lt_handle_record *old = name ? name->object->handle.record : NULL;
    bool alike = name && old->kind == kind && !name->object->orphaned;
    struct lt_object *object;

    if (sharing == LT_OVERTAKEN && place && place->unmatched_at > mark.unmatched) {

        lt_place_remember(place, NULL);
        return NULL;
    }
    if (alike && sharing == LT_COUNTING) {
        old->bytes++;
        return NULL;
    }
    if (alike && old->owner && old->serial > mark.serial && old->acquired.thread == lt_self_id())
        return take_over(name->object, origin);
    if (name && !(alike && (sharing == LT_SHARED || sharing == LT_REFERENCED)))
        vanish(name);
    if ((object = make(kind, address, origin)) && sharing == LT_COUNTING) {
        object->handle.record->flags = LT_COUNTED;
        object->handle.record->bytes = 1;
    }
    if (object)
        object->is_reference = sharing == LT_REFERENCED;
    return object;
}

void lt_objects_after_fork(void)
{
    lt_names_after_fork();
    lt_index_abandon(&groups);
    watched = NULL;
}
