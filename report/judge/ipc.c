#include "judge/ipc.h"

#include "base/text.h"

/* One name's, on one host in one run. A creation also shows that the one before it was gone. */
struct step {
    struct removal at;
    struct lt_handle_record *created; /* NULL for a removal */
};

static void add_step(struct map *by_name, struct list *names, uint64_t key, struct step step)
{
    const struct lt_header *header = step.at.dump->header;
    const uint64_t name[] = {header->run, (uintptr_t)intern(header->host), key};
    struct list *steps = map_object(by_name, name, sizeof name, sizeof *steps);

    if (!steps->count)
        list_add(names, steps);
    list_add(steps, memcpy(NEW(struct step), &step, sizeof step));
}

static int by_time(const void *left, const void *right)
{
    const struct lt_moment *a = ((const struct step *)left)->at.moment,
                           *b = ((const struct step *)right)->at.moment;

    return (a->time > b->time) - (a->time < b->time);
}

static void settle(struct collector *collector, const struct step *creation, const struct step *next)
{
    struct lt_handle_record *handle = creation->created;
    const struct lt_scope_record *scope = dump_record(creation->at.dump, handle->acquired.scope);
    const struct lt_moment *released = &handle->released;
    uint64_t time = next->at.moment->time;

    if (handle->state != LT_LIVE && (released->call || released->time < time))
        return;
    handle->state = LT_RELEASED;
    handle->released = (struct lt_moment){.time = time};
    if (scope && time < scope->ended)
        handle->flags &= ~LT_OUTLIVED;
    if (!next->created && !(next->at.dump->header->flags & LT_LAUNCHER))
        *map_place(&collector->removers, &released, sizeof(void *)) = (void *)&next->at;
}

void match_removals(struct collector *collector, const struct list *dumps)
{
    const struct lt_removal_record *removal;
    struct lt_handle_record *handle;
    struct list names = {0}, *steps;
    struct map by_name = {0};
    const struct dump *dump;
    const struct step *step;

    FOR_EACH(dump, *dumps) {
        FOR_EACH(handle, dump->records[LT_HANDLE])
            if (handle->state != LT_UNUSED && handle->kind == LT_SHM)
                add_step(&by_name, &names, handle->id, (struct step){{dump, &handle->acquired}, handle});
        FOR_EACH(removal, dump->records[LT_REMOVAL])
            if (removal->key)
                add_step(&by_name, &names, removal->key, (struct step){{dump, &removal->moment}, NULL});
    }
    FOR_EACH(steps, names) {
        list_sort(steps, by_time);
        FOR_EACH(step, *steps)
            if (step->created && step_at + 1 < steps->count)
                settle(collector, step, steps->items[step_at + 1]);
    }
}

/* Whether whoever was to remove it may yet, or never had the chance. A child that a test kills is no such
 * case: what it leaves is the test's to remove. */
static bool is_unfinished(const struct process *process)
{
    if (was_cut_short(process) && process->ending.type != KILLED && process->ending.type != CRASHED)
        return true;
    for (; process; process = process->parent)
        if (is_test_process(process) && was_cut_short(process))
            return true;
    return false;
}

/* The scope that started a process, directly or not, if a removal came after it and outside the teardown of a
 * fixture around it. */
static const struct lt_scope_record *outlived_scope(const struct process *process,
                                                    const struct lt_handle_record *handle)
{
    const struct lt_scope_record *scope, *outlived = NULL;
    const struct process *above = process;
    uint64_t created = handle->acquired.time, removed = handle->released.time;

    while (above && !above->has_scopes)
        above = above->parent;
    if (!above || above == process || strcmp(above->dump->header->host, process->dump->header->host) != 0)
        return NULL;
    FOR_EACH(scope, above->dump->records[LT_SCOPE]) {
        if (scope->teardown && scope->began <= created && scope->teardown <= removed &&
            (!scope->ended || removed <= scope->ended))
            return NULL;
        if (created < scope->ended && scope->ended < removed &&
            attempt_in(above, dump_ref(above->dump, scope)) == process->attempt)
            outlived = scope;
    }
    return outlived;
}

/* Only a removal that a hook saw has a known time. */
static bool judge_removed(const struct account *account, const struct lt_handle_record *handle,
                          struct finding *finding)
{
    const struct lt_moment *released = &handle->released;
    const struct lt_scope_record *scope = map_get(&account->collector->removers, &released, sizeof(void *))
                                              ? outlived_scope(account->process, handle)
                                              : NULL;

    if (!scope)
        return false;
    mark_late(finding, scope);
    relate(account, finding, "released by", released);
    return true;
}

void charge_ipc(const struct handles *handles)
{
    struct history *history;

    FOR_EACH(history, handles->histories) {
        const struct lt_handle_record *handle = history->record;
        struct finding finding;

        if (handle->kind != LT_SHM || !is_chargeable(handles, handle))
            continue;
        finding = finding_for(handles, history);
        finding.problem = LEAK;
        if (handle->state == LT_LIVE
                ? handle->flags & LT_OUTLIVED || !is_unfinished(handles->account->process)
                : judge_removed(handles->account, handle, &finding))
            submit_handle(handles, history, &finding, handle->acquired.scope, "");
    }
}
