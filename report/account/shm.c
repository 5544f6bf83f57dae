#include "account/shm.h"

#include "base/text.h"

/* A creation or a removal of one name, on one host in one run. A creation also shows that the object before
 * it was gone. */
struct step {
    const struct dump *dump;
    const struct lt_moment *moment;
    const struct lt_handle_record *created; /* NULL for a removal */
};

static void add_step(struct map *by_name, struct list *names, uint64_t key, struct step step)
{
    const struct lt_header *header = step.dump->header;
    const uint64_t name[] = {header->run, (uintptr_t)intern(header->host), key};
    struct list *steps = MAP_OBJECT(by_name, name, struct list);

    if (!steps->count)
        list_add(names, steps);
    list_add(steps, COPY(step));
}

static uint64_t time_of(const void *step)
{
    return ((const struct step *)step)->moment->time;
}

static void settle(struct map *fates, const struct step *creation, const struct step *next)
{
    const struct lt_handle_record *handle = creation->created;
    const struct lt_scope_record *scope = dump_record(creation->dump, handle->acquired.scope);
    bool was_seen = !next->created && !(next->dump->header->flags & LT_LAUNCHER);
    uint64_t time = next->moment->time;

    if (handle->state != LT_LIVE && (handle->released.call || handle->released.time < time))
        return;
    struct shm_fate *fate = MAP_OBJECT(fates, handle, struct shm_fate);
    *fate = (struct shm_fate){*handle, was_seen ? next->dump : NULL, was_seen ? next->moment : NULL};
    fate->handle.state = LT_RELEASED;
    fate->handle.released = (struct lt_moment){.time = time};
    if (scope && time < scope->ended)
        fate->handle.flags &= ~LT_OUTLIVED;
}

struct map shm_match_removals(const struct list *dumps)
{
    struct list names = {0};
    struct map by_name = {0}, fates = {0};

    FOR_EACH(const struct dump *, dump, *dumps) {
        FOR_EACH(const struct lt_handle_record *, handle, dump->records[LT_HANDLE])
            if (handle->state != LT_UNUSED && lt_kind_outlasts_process(handle->kind))
                add_step(&by_name, &names, handle->id, (struct step){dump, &handle->acquired, handle});
        FOR_EACH(const struct lt_removal_record *, removal, dump->records[LT_REMOVAL])
            if (removal->key)
                add_step(&by_name, &names, removal->key, (struct step){dump, &removal->moment, NULL});
    }
    FOR_EACH(struct list *, steps, names) {
        list_sort_by(steps, time_of);
        FOR_EACH(const struct step *, step, *steps)
            if (step->created && step_at + 1 < steps->count)
                settle(&fates, step, steps->items[step_at + 1]);
    }
    return fates;
}
