#include "kinds/object/release.h"

#include "core/ledger.h"
#include "kinds/heap/blocks.h"
#include "record/misuse.h"
#include "stack/context.h"

static bool is_wanted(const struct lt_release *release, const struct lt_handle_record *record)
{
    return record->kind == release->kind ||
           (release->any_kind && lt_kind_family(record->kind) == lt_kind_family(release->kind));
}

static const struct lt_alias *being_released(const struct lt_address *entry)
{
    const struct lt_alias *alias, *found = NULL;

    for (alias = entry ? entry->aliases : NULL; alias; alias = alias->older)
        if (alias->releaser && (!found || alias->releaser == lt_self_id()))
            found = alias;
    return found;
}

static void suspect(struct lt_release *release, uintptr_t address, struct lt_address *entry)
{
    const struct lt_alias *busy = being_released(entry), *other = lt_alias_live(entry);
    const struct lt_handle_record *known = busy    ? busy->object->handle.record
                                           : other ? other->object->handle.record
                                           : entry ? entry->past
                                                   : NULL;
    bool twice = known && (busy || !other) && is_wanted(release, known);
    struct lt_block block;

    struct lt_misuse_record draft =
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
    struct lt_address *entry = lt_address_find(address);
    const struct lt_alias *busy = being_released(entry);

    if ((busy && busy->releaser == lt_self_id()) || lt_address_inherited(address))
        return;
    /* A callback may be freeing a request that the submitting call has yet to return. */
    if (release->kind == LT_UCP_REQUEST && lt_submissions > 0 && (entry = lt_address_add(address)))
        entry->unmatched_at = lt_objects_note_unmatched();
    else if (!release->by_library)
        suspect(release, address, entry);
}

static unsigned frames_in_common(lt_ref one, lt_ref other)
{
    static uint64_t a[LT_MAX_DEEP_FRAMES], b[LT_MAX_DEEP_FRAMES];
    size_t a_count = lt_frames_of(lt_stack_record_at(one), a),
           b_count = lt_frames_of(lt_stack_record_at(other), b);
    unsigned count = 0;

    LT_ASSERT_LOCKED();
    for (size_t i = 0; i < a_count; i++) {
        size_t at = 0;

        while (at < b_count && b[at] != a[i])
            at++;
        count += at < b_count;
    }
    return count;
}

/* A release does not say which reference it gives up, and the one that is left gets the blame. The likeliest
 * is from the same scope, or else from one that is still open, and was taken nearby. Among equals it is the
 * oldest: a forgotten retain is more common than a forgotten owner. */
static struct lt_alias *likeliest_reference(struct lt_alias *newest, struct lt_moment moment)
{
    enum {
        MAX_CANDIDATES = 32
    };
    struct lt_alias *best = newest, *alias = newest;
    unsigned best_score = 0;

    for (int seen = 0; alias && seen < MAX_CANDIDATES; alias = alias->older, seen++) {
        const struct lt_handle_record *record = alias->object->handle.record;
        unsigned nearness = record->acquired.scope == moment.scope ? 2 : !(record->flags & LT_OUTLIVED);
        unsigned score =
            nearness * (LT_MAX_FRAMES + 1) + frames_in_common(record->acquired.stack, moment.stack);

        if (!alias->releaser && score >= best_score) {
            best = alias;
            best_score = score;
        }
    }
    return best;
}

void lt_release_begin(struct lt_release *release, uintptr_t address)
{
    struct lt_alias *alias = lt_alias_live(lt_address_find(address));
    struct lt_object *object = alias ? alias->object : NULL;

    if (!object || !is_wanted(release, object->handle.record)) {
        begin_unmatched(release, address);
        return;
    }
    release->moment = lt_moment_now(release->call);
    if (object->is_reference && alias->older) {
        alias = likeliest_reference(alias, release->moment);
        object = alias->object;
    }
    release->alias = alias;
    release->misused = object->orphaned;
    alias->releaser = lt_self_id();
    if (object->aliases == 1) {
        object->handle.record->released = release->moment;
        object->handle.record->flags |= LT_RELEASING;
    }
    /* This is the request of a non-blocking close. Once it is freed nobody can learn whether the close has
     * finished, so it counts as finished. */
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

/* Returns true if the object has no other alias. */
static bool drop_released_alias(struct lt_release *release)
{
    struct lt_object *object = release->alias->object;
    struct lt_handle_record past = *object->handle.record;

    past.released = release->moment;
    if (release->alias == release->alias->entry->aliases)
        lt_address_remember(release->alias->entry, &past);
    if (!lt_object_drop_alias(release->alias))
        return false;
    object->handle.record->released = release->moment;
    abandon_children(object, release->moment);
    return true;
}

/* Only the first refusal is an event: a loop that retries must not grow the ledger. */
static void refuse(struct lt_release *release, int error)
{
    struct lt_object *object = release->alias->object;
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
    release->alias->releaser = 0;
    record->flags &= ~LT_RELEASING;
    record->released = (struct lt_moment){0};
}

void lt_release_end(struct lt_release *release, int error)
{
    struct lt_object *object = release->alias ? release->alias->object : NULL;

    if (release->suspicion)
        lt_misuse_settle(release->suspicion, error);
    if (object && error)
        refuse(release, error);
    else if (object && drop_released_alias(release))
        lt_object_end(object);
    release->alias = NULL;
    release->suspicion = NULL;
}

void lt_release_defer(struct lt_release *release, struct lt_object *request,
                      bool (*is_gone)(const struct lt_object *), uintptr_t context)
{
    struct lt_object *object = release->alias->object;

    if (drop_released_alias(release)) {
        object->handle.record->flags = (object->handle.record->flags & ~LT_RELEASING) | LT_CLOSING;
        object->request = request;
        request->closes = object;
        lt_object_link(request, object);
        lt_object_watch(object, is_gone, context);
    }
    release->alias = NULL;
}

static struct lt_alias *alias_of(const struct lt_object *object)
{
    const struct lt_address *entry = lt_address_find(object->handle.record->id);
    struct lt_alias *alias = entry ? entry->aliases : NULL;

    while (alias && alias->object != object)
        alias = alias->older;
    return alias;
}

void lt_release_implied(struct lt_object *object, struct lt_snapshot snapshot, struct lt_moment moment)
{
    struct lt_release release = {.alias = alias_of(object), .moment = moment};

    if (release.alias && !release.alias->releaser && object->handle.record->serial <= snapshot.serial)
        lt_release_end(&release, 0);
}

void lt_release_group(uint64_t group, struct lt_snapshot snapshot, struct lt_moment moment)
{
    const struct lt_link *link, *next;

    DL_FOREACH_SAFE(lt_group_members(group), link, next) {
        if (link->child->handle.record->serial <= snapshot.serial)
            link->child->handle.record->flags &= ~LT_OUTLIVED;
        lt_release_implied(link->child, snapshot, moment);
    }
}

uint64_t lt_release_count(uintptr_t address, uint64_t count, const char *call)
{
    struct lt_alias *alias = lt_alias_live(lt_address_find(address));
    struct lt_object *object = alias ? alias->object : NULL;
    uint64_t held = object ? object->handle.record->bytes : 0;

    if (count < held) {
        object->handle.record->bytes -= count;
        return 0;
    }
    if (object && lt_object_drop_alias(alias)) {
        if (object->handle.record->flags & LT_OUTLIVED)
            object->handle.record->released = lt_moment_now(call);
        lt_object_end(object);
    }
    return count - held;
}
