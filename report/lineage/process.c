#include "lineage/process.h"

const struct attempt *process_attempt(const struct process *process, lt_ref scope)
{
    return scope ? MAP_GET(&process->attempt_by_scope, scope) : process->attempt;
}

bool process_is_test(const struct process *process)
{
    return process->is_whole_test || process->has_scopes;
}

bool process_begins_rank(const struct process *process)
{
    const struct lt_location_record *own = dump_place(process->dump),
                                    *above = process->parent ? dump_place(process->parent->dump) : NULL;

    return own->rank != LT_NO_RANK && (!above || above->rank != own->rank || above->job != own->job);
}

bool process_cut_short(const struct process *process)
{
    return process->ending.type != ENDED;
}

lt_ref process_last_scope(const struct process *process)
{
    const struct lt_scope_record *last = NULL;

    FOR_EACH(const struct lt_scope_record *, scope, process->dump->records[LT_SCOPE])
        if (!scope->ended && !(last && last->collecting) &&
            (scope->type == LT_TEST || scope->collecting || scope->teardown))
            last = scope;
    if (process->ending.crash && process->ending.crash->moment.scope && !(last && last->collecting))
        return process->ending.crash->moment.scope;
    return last ? dump_ref(process->dump, last) : 0;
}

bool process_is_below_scopes(const struct process *process)
{
    while (process && !process->has_scopes)
        process = process->parent;
    return process != NULL;
}
