/* What packages that use CUDA keep until exit: the primary context, and their caches. */
#include "account/candidate.h"
#include "interpose/format/known.h"
#include "rules/handles.h"
#include "symbols/names.h"

/* Whether the release was no act of the program's: it came from exit() or from Python's shutdown, or only
 * from a dependency. */
static bool is_at_exit(const struct account *account, const struct lt_moment *release)
{
    bool has_project = false;

    if (release->scope || !release->stack)
        return false;
    FOR_EACH(const struct frame *, frame, *account_stack(account, release->stack)) {
        if ((frame->origin == RUNTIME || frame->origin == INTERPRETER) &&
            lt_known(LT_BY_FUNCTION, frame->name, LT_IS_EXIT))
            return true;
        has_project |= frame->origin == PROJECT;
    }
    return !has_project;
}

bool rule_freed_at_exit(const struct account *account, const struct history *history, struct finding *finding)
{
    const struct lt_event_record *freed = history->events[LT_FREED_WITH_PRIMARY];

    if (!freed || !is_at_exit(account, &freed->moment))
        return false;
    finding->problem = LEAK;
    candidate_relate(account, finding, "it went with its context, at exit", &freed->moment);
    return true;
}

static bool is_cached(const struct list *stack)
{
    FOR_EACH(const struct frame *, frame, *stack)
        if (frame->module && lt_known(LT_BY_LIBRARY, module_stem(frame->module), LT_IS_GPU_CACHE) &&
            (lt_known(LT_BY_FUNCTION, frame->name, LT_IS_GPU_CACHE) ||
             lt_known(LT_BY_FUNCTION, frame->exported, LT_IS_GPU_CACHE)))
            return true;
    return false;
}

bool rule_cuda(const struct account *account, const struct history *history, struct finding *finding)
{
    const struct lt_handle_record *handle = history->record;

    if (handle->kind == LT_CU_PRIMARY_CONTEXT && finding->problem == LATE_RELEASE &&
        is_at_exit(account, &handle->released))
        finding->excuse = EXCUSE_PRIMARY_CONTEXT;
    else if (problem_is(finding->problem, IS_HELD) &&
             is_cached(account_stack(account, handle->acquired.stack)))
        finding->excuse = EXCUSE_GPU_CACHE;
    else
        return true;
    finding->problem = RETAINED;
    finding->always_shown = false;
    return true;
}
