#include "track/objects.h"

#include "core/ledger.h"
#include "core/pool.h"

struct lt_object {
    struct lt_handle handle;
    uintptr_t address;
    struct lt_moment releasing;
    bool refused;
    struct lt_link {
        struct lt_object *parent, *child;
        struct lt_link *prev, *next;
    } to_parent[LT_MAX_PARENTS], *children;
    UT_hash_handle hh;
};

static struct lt_object *objects;

static struct lt_object *find(uintptr_t address)
{
    struct lt_object *object;

    HASH_FIND(hh, objects, &address, sizeof address, object);
    return object;
}

static void unlink_from_parent(struct lt_link *link)
{
    if (link->parent)
        DL_DELETE(link->parent->children, link);
    link->parent = NULL;
}

static void destroy(struct lt_object *object)
{
    for (size_t i = 0; i < LT_MAX_PARENTS; i++)
        unlink_from_parent(&object->to_parent[i]);
    while (object->children)
        unlink_from_parent(object->children);
    lt_free(object, sizeof *object);
}

static void add(struct lt_object *object)
{
    struct lt_object *old = find(object->address);

    /* A nested call has returned the same object, or the old one went with its parent. */
    if (old) {
        HASH_DEL(objects, old);
        if (old->handle.record->flags & LT_IN_EVENT)
            lt_handle_release(&old->handle, NULL);
        else
            lt_handle_discard(&old->handle);
        destroy(old);
    }
    HASH_ADD(hh, objects, address, sizeof object->address, object);
}

static void link_to_parents(struct lt_object *object, const uintptr_t addresses[LT_MAX_PARENTS])
{
    uint64_t *serials = object->handle.record->parents;
    size_t count = 0;

    for (size_t i = 0; i < LT_MAX_PARENTS; i++) {
        struct lt_object *parent = addresses[i] ? find(addresses[i]) : NULL;
        struct lt_link *link = &object->to_parent[count];

        for (size_t known = 0; known < count; known++)
            if (object->to_parent[known].parent == parent)
                parent = NULL;
        if (!parent)
            continue;
        *link = (struct lt_link){.parent = parent, .child = object};
        DL_APPEND(parent->children, link);
        serials[count++] = parent->handle.record->serial;
    }
}

void lt_object_created(enum lt_kind kind, uintptr_t address, const uintptr_t parents[LT_MAX_PARENTS],
                       struct lt_origin origin, const char *detail)
{
    struct lt_object *object;
    struct lt_text text;

    lt_lock();
    if ((object = lt_alloc(sizeof *object))) {
        object->address = address;
        text = lt_handle_detail(lt_handle_begin(&object->handle, kind, address, origin));
        lt_text_add(&text, detail);
        link_to_parents(object, parents);
        lt_handle_publish(&object->handle);
        add(object);
    }
    lt_unlock();
}

struct lt_object *lt_object_releasing(enum lt_kind kind, uintptr_t address, const char *call)
{
    struct lt_object *object;

    lt_lock();
    if ((object = find(address)) && object->handle.record->kind != kind)
        object = NULL;
    if (object) {
        HASH_DEL(objects, object);
        object->releasing = lt_moment_now(call);
    }
    lt_unlock();
    return object;
}

static void add_event(enum lt_event_type type, struct lt_object *subject, struct lt_object *actor, int error)
{
    struct lt_event_record event = {
        .subject = subject->handle.record->serial,
        .other = actor == subject ? 0 : actor->handle.record->serial,
        .moment = actor->releasing,
        .type = type,
        .error = error,
    };

    subject->handle.record->flags |= LT_IN_EVENT;
    actor->handle.record->flags |= LT_IN_EVENT;
    lt_ledger_append(LT_EVENT, &event, sizeof event, NULL);
}

void lt_object_released(struct lt_object *object)
{
    const struct lt_link *link;

    lt_lock();
    DL_FOREACH(object->children, link)
        if (!link->child->releasing.time)
            add_event(LT_PARENT_RELEASED, link->child, object, 0);
    object->handle.record->released = object->releasing;
    lt_handle_release(&object->handle, NULL);
    destroy(object);
    lt_unlock();
}

/* Only the first refusal is an event: a loop that retries must not grow the ledger. */
void lt_object_refused(struct lt_object *object, int error)
{
    lt_lock();
    if (!object->refused)
        add_event(LT_RELEASE_FAILED, object, object, error);
    object->refused = true;
    object->releasing = (struct lt_moment){0};
    add(object);
    lt_unlock();
}

lt_ref lt_object_origin(const struct lt_object *object)
{
    return object ? object->handle.record->acquired.stack : 0;
}

lt_ref lt_object_stack(uintptr_t address)
{
    lt_ref stack;

    lt_lock();
    stack = lt_object_origin(find(address));
    lt_unlock();
    return stack;
}

void lt_objects_after_fork(void)
{
    objects = NULL;
}
