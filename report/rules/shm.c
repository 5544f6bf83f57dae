/* An `shm` or a `file` that was left behind, or an `shm` that a test's child made and was removed only after
 * that test. */
#include "account/candidate.h"
#include "account/files.h"
#include "base/text.h"
#include "rules/rules.h"

/* Whether the process or its test process is still running or was cut short, and so could not remove the
 * object. A child that a test kills does not count: the test must remove what that leaves. */
static bool is_unfinished(const struct process *process)
{
    if (process_cut_short(process) && process->ending.type != KILLED && process->ending.type != CRASHED)
        return true;
    for (; process; process = process->parent)
        if (process_is_test(process) && process_cut_short(process))
            return true;
    return false;
}

/* The scope that started a process, directly or not, if a removal came after it and outside the teardown of a
 * fixture around it. */
static const struct lt_scope_record *outlived_scope(const struct process *process,
                                                    const struct lt_handle_record *handle)
{
    const struct lt_scope_record *outlived = NULL;
    const struct process *above = process;
    uint64_t created = handle->acquired.time, removed = handle->released.time;

    while (above && !above->has_scopes)
        above = above->parent;
    if (!above || above == process || strcmp(above->dump->header->host, process->dump->header->host) != 0)
        return NULL;
    FOR_EACH(const struct lt_scope_record *, scope, above->dump->records[LT_SCOPE]) {
        if (scope->teardown && scope->began <= created && scope->teardown <= removed &&
            (!scope->ended || removed <= scope->ended))
            return NULL;
        if (created < scope->ended && scope->ended < removed &&
            process_attempt(above, dump_ref(above->dump, scope)) == process->attempt)
            outlived = scope;
    }
    return outlived;
}

void rule_shm(const struct account *account)
{
    FOR_EACH(const struct history *, history, account->histories) {
        const struct lt_handle_record *handle = history->record;
        const struct lt_scope_record *scope;

        if (handle->kind != LT_SHM || !account_charges(account, handle))
            continue;
        struct finding finding = candidate_for(account, history);
        finding.problem = LEAK;
        /* Only a removal that a hook saw has a known time. */
        if (history->release != &handle->released && (scope = outlived_scope(account->process, handle))) {
            candidate_mark_late(&finding, scope);
            candidate_relate_by(account_of(account, history->releaser), &finding, "released",
                                history->release);
        } else if (handle->state != LT_LIVE ||
                   (!(handle->flags & LT_OUTLIVED) && is_unfinished(account->process))) {
            continue;
        }
        candidate_submit_handle(account, history, &finding, handle->acquired.scope, "");
    }
}

void rule_files(const struct account *account)
{
    FOR_EACH(const struct history *, history, account->histories) {
        const struct lt_handle_record *handle = history->record;

        if (handle->kind != LT_FILE || handle->state != LT_LIVE || history->around ||
            !account_charges(account, handle) || is_unfinished(account->process))
            continue;
        struct finding finding = candidate_for(account, history);
        finding.problem = LEAK;
        finding.excuse = file_is_runners(account, history) ? EXCUSE_TMP_PATH : NO_EXCUSE;
        /* The runner's empty directory is no news. */
        if (!finding.excuse || history->contents)
            candidate_submit_handle(
                account, history, &finding, handle->acquired.scope,
                history->contents
                    ? format("; inside it: %s", text_counted(history->contents, "temporary file"))
                    : "");
    }
}
