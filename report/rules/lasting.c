/* A watch, a pthread key or a library that can no longer be released. Keeping one is no fault. */
#include "account/candidate.h"
#include "interpose/format/known.h"
#include "rules/handles.h"

/* Whether the project made the call itself, and not as one-time set-up. */
static bool is_projects_own_call(const struct list *stack)
{
    FOR_EACH(const struct frame *, frame, *stack)
        if (frame->origin == RUNTIME && (lt_known(LT_BY_FUNCTION, frame->name, LT_IS_ONCE) ||
                                         lt_known(LT_BY_FILE_NAME, frame->module, LT_IS_ONCE)))
            return false;
    FOR_EACH(const struct frame *, frame, *stack)
        if (frame->origin != RUNTIME)
            return frame->origin == PROJECT;
    return false;
}

bool lasting_is_lost(const struct account *account, const struct lt_handle_record *handle)
{
    return handle->kind != LT_WATCH && handle->state == LT_LIVE && !(handle->flags & LT_REACHABLE) &&
           account_judges_heap(account) && lt_kind_in(&account->dump->header->kinds, LT_HEAP) &&
           is_projects_own_call(account_stack(account, handle->acquired.stack));
}

static bool is_lost_repeatedly(const struct account *account, const struct lt_handle_record *handle)
{
    FOR_EACH(const struct history *, other, account->histories)
        if (other->record != handle && other->record->acquired.stack == handle->acquired.stack &&
            lasting_is_lost(account, other->record))
            return true;
    return false;
}

/* Where no test is named, a single call is the program's set-up, unless a failed call has left it behind. */
static bool is_a_tests_loss(const struct account *account, const struct lt_handle_record *handle)
{
    return handle->acquired.scope ||
           (!account->process->has_scopes &&
            (account->dump->header->flags & LT_PROVOKED || is_lost_repeatedly(account, handle)));
}

bool lasting_is_kept_by_plain_run(const struct account *account, const struct lt_handle_record *handle)
{
    return account->dump->header->flags & LT_LISTING_SITES && handle->kind != LT_WATCH &&
           handle->state == LT_LIVE;
}

/* Closing its descriptor releases a watch, so it is lost when that is. */
bool rule_lasting(const struct account *account, const struct history *history, const struct finding *parent,
                  struct finding *finding)
{
    const struct lt_handle_record *handle = history->record;

    finding->problem = LEAK;
    if (handle->kind == LT_WATCH)
        return handle->state == LT_LIVE && parent && parent->fails && parent->problem == LEAK;
    if (lasting_is_lost(account, handle) && is_a_tests_loss(account, handle))
        return true;
    finding->problem = RETAINED;
    return lasting_is_kept_by_plain_run(account, handle);
}
