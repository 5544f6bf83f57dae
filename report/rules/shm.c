/* An `shm` that was left behind, or that a test's child made and was removed only after that test. */
#include "account/candidate.h"
#include "rules/rules.h"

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

void rule_shm(const struct account *account)
{
    const struct history *history;

    FOR_EACH(history, account->histories) {
        const struct lt_handle_record *handle = history->record;
        const struct lt_scope_record *scope;
        struct finding finding;

        if (handle->kind != LT_SHM || !is_chargeable(account, handle))
            continue;
        finding = finding_for(account, history);
        finding.problem = LEAK;
        /* Only a removal that a hook saw has a known time. */
        if (history->release != &handle->released && (scope = outlived_scope(account->process, handle))) {
            mark_late(&finding, scope);
            relate_by(account_of(account, history->releaser), &finding, "released", history->release);
        } else if (handle->state != LT_LIVE ||
                   (!(handle->flags & LT_OUTLIVED) && is_unfinished(account->process))) {
            continue;
        }
        submit_handle(account, history, &finding, handle->acquired.scope, "");
    }
}
