/* Chooses the rule for each handle, and arranges the findings in ownership trees. */
#include "rules/handles.h"

#include "account/candidate.h"
#include "account/inner.h"
#include "base/text.h"
#include "rules/rules.h"

/* popen's child does not count as a task: it lasts as long as its stream, and is judged like a descriptor. */
static bool is_task(const struct lt_handle_record *handle)
{
    return (handle->kind == LT_THREAD_KIND || handle->kind == LT_PROCESS) && !(handle->id & LT_TASK_PIPED);
}

static const char *state_of_close(const struct history *history, enum problem problem)
{
    const struct lt_handle_record *handle = history->record;
    bool at_test_end = handle->flags & LT_OUTLIVED;
    const char *when = at_test_end ? " when its test ended" : "";

    if (is_task(handle))
        return task_state(handle);
    if (handle->kind == LT_PY_TASK)
        return "; still pending when its test ended";
    if (handle->kind == LT_PY_EXECUTOR)
        return problem == LEAK ? "; never shut down" : "; not shut down when its test ended";
    if (history->events[LT_ABANDONED])
        return "; nobody closed its asyncio transport";
    if (at_test_end ? history->events[LT_CLOSE_BEGAN] != NULL
                    : problem == LEAK && handle->flags & (LT_RELEASING | LT_CLOSING))
        return format("; its close had begun, and had not finished%s", when);
    if (problem == LEAK && lt_kind_parent_rule(handle->kind) == LT_PARENT_WAITS)
        return "; not acknowledged";
    if (problem == FAILED_RELEASE || (handle->kind != LT_UCP_EP && handle->kind != LT_UCP_LISTENER))
        return "";
    return format("; its close had not begun%s", when);
}

/* The request that a close returned has the endpoint as its second parent. */
static bool stands_for_reported_close(const struct account *account, const struct map *reported,
                                      const struct lt_handle_record *handle)
{
    const struct history *endpoint =
        handle->kind == LT_UCP_REQUEST ? account_history(account, handle->parents[1]) : NULL;

    return endpoint && MAP_GET(reported, endpoint);
}

/* Whether the program released a resource in a way that left this inner one behind. */
static bool was_left_by_owner(const struct account *account, const struct history *history)
{
    const struct lt_event_record *orphaned = history->events[LT_PARENT_RELEASED];
    const struct history *owner = orphaned ? account_history(account, orphaned->other) : NULL;

    return history->record->flags & LT_HANDED_OVER &&
           lt_kind_in(&account->dump->header->kinds, history->record->kind) && owner &&
           !inner_handle(account->dump, owner->record);
}

static struct finding *judge_handle(const struct account *account, const struct map *reported,
                                    const struct history *history)
{
    const struct lt_handle_record *handle = history->record;
    /* One that its parent left behind is still a leak after its address has been used again. */
    handle_rule *rule =
        handle->state == LT_LIVE || history->events[LT_PARENT_RELEASED] ? rule_unreleased : rule_late_release;
    struct finding finding = candidate_for(account, history);
    const struct history *parent = account_parent(account, history);

    if (lt_kind_is_lasting(handle->kind)
            ? !rule_lasting(account, history, MAP_GET(reported, parent), &finding)
            : !rule_release_order(account, history, &finding) &&
                  !rule_freed_at_exit(account, history, &finding) && !rule(account, history, &finding))
        return NULL;
    if ((is_task(handle) && !rule_task(account, history, &finding)) ||
        (handle->kind == LT_PY_EXECUTOR && !rule_executor(account, history, &finding)) ||
        (lt_kind_family(handle->kind) == LT_FAMILY_CUDA && !rule_cuda(account, history, &finding)))
        return NULL;
    return candidate_submit_handle(account, history, &finding, handle->acquired.scope,
                                   state_of_close(history, finding.problem));
}

static void place_in_tree(const struct account *account, const struct map *reported,
                          const struct history *history)
{
    struct finding *finding = MAP_GET(reported, history);

    for (size_t depth = 0; finding && !finding->under && depth < finding->owners.count &&
                           (history = account_parent(account, history));
         depth++)
        if (!finding_is_under(MAP_GET(reported, history), finding))
            finding->under = MAP_GET(reported, history);
}

void rule_handles(const struct account *account)
{
    struct map reported = {0}, explained = rule_blocked_release(account, &reported);
    struct finding *finding;

    FOR_EACH(const struct history *, history, account->histories) {
        if (MAP_GET(&explained, history) || stands_for_reported_close(account, &reported, history->record) ||
            !(account_charges(account, history->record) || was_left_by_owner(account, history)))
            continue;
        if ((finding = judge_handle(account, &reported, history)))
            *MAP_PLACE(&reported, history) = finding;
    }
    FOR_EACH(const struct history *, history, account->histories)
        place_in_tree(account, &reported, history);
}
