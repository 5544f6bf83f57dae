#include "record/misuse.h"

#include "core/index.h"
#include "core/ledger.h"
#include "core/pool.h"
#include "record/owner.h"

static struct lt_index confirmed;
static struct lt_misuse_record **spare;
static size_t spare_count, spare_capacity;

struct lt_misuse_record lt_misuse_draft(enum lt_misuse_type type, enum lt_kind kind, uint64_t id,
                                        const struct lt_handle_record *resource, const char *call)
{
    struct lt_misuse_record draft = {.type = type,
                                     .kind = kind,
                                     .count = 1,
                                     .id = id,
                                     .moment = lt_moment_now(call),
                                     .inside = lt_owner()};

    if (resource) {
        draft.acquired = resource->acquired;
        draft.earlier = resource->released;
        draft.owner = resource->owner;
        memcpy(draft.detail, resource->detail, sizeof draft.detail);
    }
    return draft;
}

static struct lt_misuse_record *write_down(const struct lt_misuse_record *draft, enum lt_misuse_state state)
{
    static const struct lt_misuse_record blank;
    struct lt_misuse_record *record =
        spare_count ? spare[--spare_count] : lt_ledger_append(LT_MISUSE, &blank, sizeof blank, NULL);

    memmove(&record->type, &draft->type, sizeof *record - offsetof(struct lt_misuse_record, type));
    __atomic_store_n(&record->state, state, __ATOMIC_RELEASE);
    return record;
}

struct lt_misuse_record *lt_misuse_confirm(const struct lt_misuse_record *draft)
{
    const uint64_t identity[] = {draft->type,           draft->kind,          draft->acquired.stack,
                                 draft->acquired.scope, draft->earlier.stack, draft->moment.stack,
                                 draft->moment.scope};
    uint64_t key = lt_hash(0, identity, sizeof identity) | 1;
    struct lt_misuse_record *record;

    if (lt_self.owner.misused)
        return NULL;
    lt_lock();
    if ((record = (struct lt_misuse_record *)lt_index_get(&confirmed, key)))
        record->count += draft->count;
    else
        lt_index_put(&confirmed, key, (uintptr_t)(record = write_down(draft, LT_CONFIRMED)));
    lt_unlock();
    return record;
}

struct lt_misuse_record *lt_misuse_suspect(const struct lt_misuse_record *draft)
{
    if (lt_self.owner.misused)
        return NULL;
    lt_lock();
    struct lt_misuse_record *record = write_down(draft, LT_SUSPECTED);
    lt_unlock();
    return record;
}

void lt_misuse_settle(struct lt_misuse_record *suspicion, int error)
{
    struct lt_misuse_record **larger;

    lt_lock();
    if ((suspicion->error = error))
        lt_misuse_confirm(suspicion);
    __atomic_store_n(&suspicion->state, LT_DISMISSED, __ATOMIC_RELEASE);
    if ((larger = lt_grow(spare, &spare_capacity, spare_count + 1, sizeof(void *)))) {
        spare = larger;
        spare[spare_count++] = suspicion;
    }
    lt_unlock();
}

void lt_misuse_after_fork(void)
{
    lt_index_abandon(&confirmed);
    spare_count = 0;
}
