/* A handle that was never released: a leak, or only retained. */
#include "account/candidate.h"
#include "interpose/format/known.h"
#include "rules/handles.h"
#include "symbols/origin.h"

static bool is_pipe_to_child(const struct account *account, const struct lt_handle_record *handle)
{
    if (handle->kind != LT_FD)
        return false;
    FOR_EACH(const struct frame *, frame, *account_stack(account, handle->acquired.stack)) {
        if (frame->origin == PROJECT || (frame->python && frame_starts_tests(frame)))
            break;
        if (frame->python && lt_known(LT_BY_PYTHON_FILE, frame->file, LT_IS_CHILD_PIPE_OWNER))
            return true;
    }
    return false;
}

bool rule_unreleased(const struct account *account, const struct history *history, struct finding *finding)
{
    const struct lt_handle_record *handle = history->record;
    const struct lt_header *header = account->dump->header;
    bool outside = account->process->has_scopes && !handle->acquired.scope;

    /* Another process may yet remove it, so it is for rule_shm() or rule_files(). */
    if (lt_kind_outlasts_process(handle->kind))
        return false;
    finding->problem = outside && !lt_kind_has(handle->kind, LT_LIBRARY_OBJECTS) ? RETAINED : LEAK;
    if (!handle->acquired.scope && is_pipe_to_child(account, handle))
        finding->problem = RETAINED;
    if (handle->flags & (LT_RELEASING | LT_CLOSING))
        candidate_relate(account, finding, "its close began", &handle->released);
    if (!(handle->flags & LT_MEMORY))
        /* A process that was cut short had no chance to release what its running test held. */
        return !process_cut_short(account->process) || handle->flags & LT_OUTLIVED;
    if (header->scan == LT_SCAN_NONE || process_cut_short(account->process) || handle->flags & LT_INDIRECT)
        return false;
    if (!(handle->flags & LT_REACHABLE))
        return true;
    finding->problem = RETAINED;
    return account_notes_retained(account, handle->acquired.scope);
}
