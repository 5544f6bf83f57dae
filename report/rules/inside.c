/* A handle that a library acquired for itself, and still has at exit, when the resource that it served is
 * gone. */
#include "account/inside.h"
#include "account/candidate.h"
#include "account/inner.h"
#include "interpose/format/known.h"
#include "rules/handles.h"
#include "rules/rules.h"

#include <unistd.h>

enum {
    FIRST_WITH_EVIDENCE = 5 /* the version of dumps */
};

/* Whether the library ran it as one-time set-up: under pthread_once(), or in a constructor. */
static bool is_from_set_up(const struct list *stack)
{
    FOR_EACH(const struct frame *, frame, *stack)
        if (frame->origin == RUNTIME && (lt_known(LT_BY_FUNCTION, frame->name, LT_IS_ONCE) ||
                                         lt_known(LT_BY_FILE_NAME, frame->module, LT_IS_ONCE)))
            return true;
    return false;
}

/* A library lists all its ids, and a provider all its queue pairs, so a forgotten one is as reachable as any.
 */
static bool is_always_reachable(enum lt_kind kind)
{
    return kind == LT_RDMA_CM_ID || kind == LT_IBV_QP || kind == LT_IBV_SRQ || kind == LT_IBV_WQ;
}

static bool is_kept(const struct account *account, const struct history *history)
{
    const struct lt_handle_record *handle = history->record;

    if (handle->flags & LT_MEMORY)
        return handle->flags & LT_REACHABLE;
    if (history->events[LT_PARENT_RELEASED] ||
        (handle->kind == LT_THREAD_KIND && handle->id & LT_TASK_FINISHED))
        return false;
    /* Without the scan, what a library keeps cannot be told from what it has forgotten. */
    return account->dump->header->scan != LT_SCAN_DONE ||
           account->dump->header->version < FIRST_WITH_EVIDENCE ||
           (handle->flags & LT_REACHABLE && !is_always_reachable(handle->kind)) ||
           is_from_set_up(account_stack(account, handle->acquired.stack));
}

static bool is_left(const struct account *account, const struct history *history)
{
    const struct lt_handle_record *handle = history->record;

    if (history->around || (lt_kind_is_lasting(handle->kind) && !lasting_is_lost(account, handle) &&
                            !lasting_is_kept_by_plain_run(account, handle)))
        return false;
    /* One that its parent left behind is still a leak after its address has been used again. */
    if (handle->state != LT_LIVE && !(history->events[LT_PARENT_RELEASED] && !handle->released.call))
        return false;
    if (handle->flags & LT_MEMORY &&
        (handle->flags & LT_INDIRECT || account->dump->header->scan == LT_SCAN_NONE))
        return false;
    return lt_kind_in(&account->dump->header->kinds, handle->kind) &&
           !(handle->kind == LT_FD && handle->id <= STDERR_FILENO) &&
           !(handle->flags & (LT_TAKEN_OVER | LT_HANDED_OVER)) && inner_handle(account->dump, handle) &&
           !inside_is_folded(account, handle->owner, handle->acquired.stack);
}

void rule_inside(const struct account *account)
{
    /* Libraries clean up in their destructors, which only exit() runs. */
    if (account->dump->header->end != LT_END_EXIT || process_cut_short(account->process))
        return;
    FOR_EACH(const struct history *, history, account->histories) {
        const struct lt_handle_record *handle = history->record;

        if (!is_left(account, history))
            continue;
        struct finding finding = candidate_for(account, history);
        finding.problem = is_kept(account, history) ? RETAINED : LEAK;
        if (finding.problem == RETAINED && !(handle->flags & LT_MEMORY))
            finding.excuse = EXCUSE_KEPT_BY_LIBRARY;
        if (inside_mark(account, &finding, handle->acquired.stack))
            candidate_submit_handle(account, history, &finding, handle->acquired.scope, "");
    }
}
