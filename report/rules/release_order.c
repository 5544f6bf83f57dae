/* A handle that outlived its parent, or whose release failed with no child to blame. */
#include "account/candidate.h"
#include "base/text.h"
#include "rules/handles.h"

static bool died_releasing(const struct account *account, const struct lt_handle_record *handle)
{
    return process_cut_short(account->process) && handle->state == LT_LIVE && handle->flags & LT_RELEASING;
}

/* The parent in whose release the process died, while this was live and its close had not begun. */
static const struct lt_handle_record *dying_parent(const struct account *account,
                                                   const struct lt_handle_record *handle)
{
    if (handle->state != LT_LIVE || handle->flags & (LT_RELEASING | LT_CLOSING) ||
        lt_kind_parent_rule(handle->kind) != LT_BEFORE_PARENT)
        return NULL;
    for (size_t i = 0; i < LT_MAX_PARENTS; i++) {
        const struct history *parent = account_history(account, handle->parents[i]);

        if (parent && died_releasing(account, parent->record))
            return parent->record;
    }
    return NULL;
}

bool rule_release_order(const struct account *account, const struct history *history, struct finding *finding)
{
    const struct lt_event_record *orphaned = history->events[LT_PARENT_RELEASED],
                                 *refused = history->events[LT_RELEASE_FAILED];
    const struct lt_handle_record *handle = history->record,
                                  *dying = orphaned ? NULL : dying_parent(account, handle);
    const struct history *parent = orphaned ? account_history(account, orphaned->other) : NULL;
    bool refused_first = refused && (!orphaned || refused->moment.time < orphaned->moment.time);
    const char *refusal = refused ? format("its release failed with %s", error_text(refused->error)) : NULL;

    if (!refused && !dying &&
        (!orphaned || (lt_kind_parent_rule(handle->kind) == LT_NOT_AFTER_PARENT && !handle->released.call)))
        return false;
    finding->problem = refused_first ? FAILED_RELEASE : OUTLIVED_PARENT;
    finding->wrong_call = refused_first ? refused->moment.stack : orphaned ? orphaned->moment.stack : 0;
    if (refused_first)
        candidate_relate(account, finding, refusal, &refused->moment);
    if (orphaned)
        candidate_relate(
            account, finding,
            format("its %s was released", parent ? lt_kind_name(parent->record->kind) : "parent"),
            &orphaned->moment);
    if (dying)
        candidate_relate(account, finding,
                         format("the release of its %s never returned", lt_kind_name(dying->kind)),
                         &dying->released);
    if (refused && !refused_first)
        candidate_relate(account, finding, refusal, &refused->moment);
    if (handle->released.call && died_releasing(account, handle))
        candidate_relate(account, finding, "its own release never returned", &handle->released);
    else if (handle->released.call)
        candidate_relate_by(account, finding, "released", &handle->released);
    return true;
}
