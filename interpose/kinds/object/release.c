#include "kinds/object/release.h"

#include "core/ledger.h"
#include "kinds/heap/blocks.h"
#include "record/misuse.h"

static bool is_wanted(const struct lt_release *release, const struct lt_handle_record *record)
{
    return record->kind == release->kind ||
           (release->any_kind && lt_kind_family(record->kind) == lt_kind_family(release->kind));
}

static const struct lt_name *being_released(const struct lt_place *place)
{
    const struct lt_name *name, *found = NULL;

    for (name = place ? place->names : NULL; name; name = name->older)
        if (name->releaser && (!found || name->releaser == lt_self_id()))
            found = name;
    return found;
}

static void suspect(struct lt_release *release, uintptr_t address, struct lt_place *place)
{
    const struct lt_name *busy = being_released(place), *other = lt_name_live(place);
    const struct lt_handle_record *known = busy    ? busy->object->handle.record
                                           : other ? other->object->handle.record
                                           : place ? place->past
                                                   : NULL;
    bool twice = known && (busy || !other) && is_wanted(release, known);
    struct lt_misuse_record draft;
    struct lt_block block;

    draft =
        lt_misuse_draft(twice ? LT_RELEASED_TWICE : LT_RELEASED_UNKNOWN, twice ? known->kind : release->kind,
                        address, twice || other ? known : NULL, release->call);
    /* A block that begins there now may be a new object, from a creator that we do not know. So may any of
     * CUDA's addresses. */
    if (!twice || (!busy && lt_block_find(address, &block)) ||
        lt_kind_has(release->kind, LT_REUSES_ADDRESSES)) {
        release->suspicion = lt_misuse_suspect(&draft);
    } else {
        lt_misuse_confirm(&draft);
        release->misused = true;
    }
}

static void begin_unmatched(struct lt_release *release, uintptr_t address)
{
    struct lt_place *place = lt_place_find(address);
    const struct lt_name *busy = being_released(place);

    if ((busy && busy->releaser == lt_self_id()) || lt_place_inherited(address))
        return;
    /* It may be a request that one of those calls has yet to return. */
    if (release->kind == LT_UCP_REQUEST && lt_submissions > 0 && (place = lt_place_at(address)))
        place->unmatched_at = lt_objects_note_unmatched();
    else if (!release->by_library)
        suspect(release, address, place);
}

static size_t frames_in(const struct lt_stack_record *stack)
{
    return stack ? (stack->head.size - sizeof *stack) / sizeof *stack->frames : 0;
}

static unsigned frames_in_common(lt_ref one, lt_ref other)
{
    const struct lt_stack_record *a = lt_ledger_at(one), *b = lt_ledger_at(other);
    unsigned count = 0;

    for (size_t i = 0; i < frames_in(a); i++) {
        size_t at = 0;

        while (at < frames_in(b) && b->frames[at] != a->frames[i])
            at++;
        count += at < frames_in(b);
    }
    return count;
}

/* A release does not say which reference it gives up, and the one that is left gets the blame. The likeliest
 * is from the same scope, or else from one that is still open, and was taken nearby. Among equals it is the
 * oldest: a forgotten retain is more common than a forgotten owner. */
static struct lt_name *likeliest_reference(struct lt_name *newest, struct lt_moment moment)
{
    enum {
        MAX_CANDIDATES = 32
    };
    struct lt_name *best = newest, *name = newest;
    unsigned best_score = 0;

    for (int seen = 0; name && seen < MAX_CANDIDATES; name = name->older, seen++) {
        const struct lt_handle_record *record = name->object->handle.record;
        unsigned nearness = record->acquired.scope == moment.scope ? 2 : !(record->flags & LT_OUTLIVED);
        unsigned score =
            nearness * (LT_MAX_FRAMES + 1) + frames_in_common(record->acquired.stack, moment.stack);

        if (!name->releaser && score >= best_score) {
            best = name;
            best_score = score;
        }
    }
    return best;
}

void lt_release_begin(struct lt_release *release, uintptr_t address)
{
    struct lt_name *name = lt_name_live(lt_place_find(address));
    struct lt_object *object = name ? name->object : NULL;

    if (!object || !is_wanted(release, object->handle.record)) {
        begin_unmatched(release, address);
        return;
    }
    release->moment = lt_moment_now(release->call);
    if (object->is_reference && name->older) {
        name = likeliest_reference(name, release->moment);
        object = name->object;
    }
    release->name = name;
    release->misused = object->orphaned;
    name->releaser = lt_self_id();
    if (object->names == 1) {
        object->handle.record->released = release->moment;
        object->handle.record->flags |= LT_RELEASING;
    }
    /* Nobody can learn any more whether the close that it stands for has finished. */
    if (object->closes) {
        object->closes->handle.record->released = release->moment;
        lt_object_end(object->closes);
    }
}

static void abandon_children(struct lt_object *object, struct lt_moment moment)
{
    const struct lt_link *link, *next;

    DL_FOREACH_SAFE(object->children, link, next) {
        struct lt_object *child = link->child;
        struct lt_handle_record *record = child->handle.record;
        enum lt_parent_rule rule = lt_kind_parent_rule(record->kind);

        if (child->request) {
            record->released = moment;
            lt_object_end(child);
        } else if (!(record->flags & LT_RELEASING) && !child->orphaned &&
                   (rule == LT_BEFORE_PARENT || rule == LT_NOT_AFTER_PARENT)) {
            child->orphaned = true;
            lt_handle_event(LT_PARENT_RELEASED, record, object->handle.record, moment, 0);
        }
    }
}

/* Returns true if the object has no other name. */
static bool let_go(struct lt_release *release)
{
    struct lt_object *object = release->name->object;
    struct lt_handle_record past = *object->handle.record;

    past.released = release->moment;
    if (release->name == release->name->place->names)
        lt_place_remember(release->name->place, &past);
    if (!lt_object_drop_name(release->name))
        return false;
    object->handle.record->released = release->moment;
    abandon_children(object, release->moment);
    return true;
}

/* Only the first refusal is an event: a loop that retries must not grow the ledger. */
static void refuse(struct lt_release *release, int error)
{
    struct lt_object *object = release->name->object;
    struct lt_handle_record *record = object->handle.record;
    bool may_be_busy = error == EBUSY || error < LT_CUDA_ERRORS; /* CUDA has no error for that alone */
    const struct lt_link *link;

    if (!object->refused) {
        lt_handle_event(LT_RELEASE_FAILED, record, NULL, release->moment, error);
        DL_FOREACH(object->children, link)
            if (may_be_busy && lt_kind_parent_rule(link->child->handle.record->kind) == LT_BEFORE_PARENT)
                lt_handle_event(LT_BLOCKED_BY, record, link->child->handle.record, release->moment, 0);
    }
    object->refused = true;
    release->name->releaser = 0;
    record->flags &= ~LT_RELEASING;
    record->released = (struct lt_moment){0};
}

void lt_release_end(struct lt_release *release, int error)
{
    struct lt_object *object = release->name ? release->name->object : NULL;

    if (release->suspicion)
        lt_misuse_settle(release->suspicion, error);
    if (object && error)
        refuse(release, error);
    else if (object && let_go(release))
        lt_object_end(object);
    release->name = NULL;
    release->suspicion = NULL;
}

void lt_release_defer(struct lt_release *release, struct lt_object *request,
                      bool (*is_gone)(const struct lt_object *), uintptr_t context)
{
    struct lt_object *object = release->name->object;

    if (let_go(release)) {
        object->handle.record->flags = (object->handle.record->flags & ~LT_RELEASING) | LT_CLOSING;
        object->request = request;
        request->closes = object;
        lt_object_link(request, object);
        lt_object_watch(object, is_gone, context);
    }
    release->name = NULL;
}

static struct lt_name *name_of(const struct lt_object *object)
{
    const struct lt_place *place = lt_place_find(object->handle.record->id);
    struct lt_name *name = place ? place->names : NULL;

    while (name && name->object != object)
        name = name->older;
    return name;
}

void lt_release_implied(struct lt_object *object, struct lt_mark mark, struct lt_moment moment)
{
    struct lt_release release = {.name = name_of(object), .moment = moment};

    if (release.name && !release.name->releaser && object->handle.record->serial <= mark.serial)
        lt_release_end(&release, 0);
}

void lt_release_group(uint64_t group, struct lt_mark mark, struct lt_moment moment)
{
    const struct lt_link *link, *next;

    DL_FOREACH_SAFE(lt_group_members(group), link, next) {
        if (link->child->handle.record->serial <= mark.serial)
            link->child->handle.record->flags &= ~LT_OUTLIVED;
        lt_release_implied(link->child, mark, moment);
    }
}

uint64_t lt_release_count(uintptr_t address, uint64_t count, const char *call)
{
    struct lt_name *name = lt_name_live(lt_place_find(address));
    struct lt_object *object = name ? name->object : NULL;
    uint64_t held = object ? object->handle.record->bytes : 0;

    if (count < held) {
        object->handle.record->bytes -= count;
        return 0;
    }
    if (object && lt_object_drop_name(name)) {
        if (object->handle.record->flags & LT_OUTLIVED)
            object->handle.record->released = lt_moment_now(call);
        lt_object_end(object);
    }
    return count - held;
}
