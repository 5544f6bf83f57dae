/* A handle that was open when its test ended, and was released later. */
#include "account/candidate.h"
#include "interpose/format/known.h"
#include "rules/handles.h"
#include "symbols/origin.h"

/* A fixture's teardown lasts until the runner has dropped its value. Teardowns that overlap end together. */
static bool released_by_active_fixture(const struct list *teardowns, const struct lt_handle_record *handle)
{
    for (size_t i = list_count_below(teardowns, scope_teardown_time, handle->released.time + 1); i-- > 0;) {
        const struct lt_scope_record *fixture = teardowns->items[i];

        if (fixture->ended && fixture->ended < handle->released.time)
            break;
        if (fixture->began <= handle->acquired.time)
            return true;
    }
    return false;
}

/* glibc opens some files by calls that no hook sees, and closes them at once. On a busy machine, the thread
 * that does so can be stalled for as long as another takes to list the descriptors. */
static bool was_briefly_open(const struct history *history)
{
    const char *path = history->target.path;

    return history->record->flags & LT_MAYBE_TRANSIENT && !history->record->released.call &&
           (lt_known(LT_BY_PATH, path, LT_IS_SYSTEM) || lt_known(LT_BY_PATH, path, LT_IS_BRIEFLY_OPENED));
}

/* A fixture that cancels every task on its loop owns neither those, nor what they let go of then. */
static bool was_abandoned(const struct account *account, const struct history *history)
{
    const struct lt_handle_record *handle = history->record;
    const struct lt_scope_record *own = dump_record(account->dump, handle->acquired.scope);
    const struct lt_event_record *sweep = MAP_GET(&account->sweeps, handle->acquired.scope);
    const struct lt_scope_record *fixture = sweep ? dump_record(account->dump, sweep->moment.scope) : NULL;

    /* A fixture's own transport may lose its peer in that fixture's teardown. */
    return (history->events[LT_ABANDONED] && own->type == LT_TEST) ||
           (fixture && fixture->teardown && handle->flags & LT_OUTLIVED &&
            handle->released.time >= fixture->teardown && handle->released.time <= fixture->ended);
}

static bool is_late(const struct account *account, const struct history *history)
{
    const struct lt_handle_record *handle = history->record;
    const struct lt_scope_record *scope = dump_record(account->dump, handle->acquired.scope);

    if (!scope || !(handle->flags & LT_OUTLIVED))
        return false;
    /* Completion events are meant to be acknowledged in batches. */
    if (handle->flags & LT_COUNTED)
        return false;

    return !released_by_active_fixture(&account->teardowns, handle);
}

bool rule_late_release(const struct account *account, const struct history *history, struct finding *finding)
{
    const struct lt_handle_record *handle = history->record;
    const struct lt_scope_record *scope = dump_record(account->dump, handle->acquired.scope);

    finding->is_recent = !is_late(account, history);
    if (finding->is_recent && !(scope && was_abandoned(account, history)))
        return false;
    candidate_mark_late(finding, scope);
    if (was_briefly_open(history))
        finding->excuse = EXCUSE_BRIEFLY_OPEN;
    else if (handle->flags & LT_SERVED && handle->released.scope && !was_abandoned(account, history))
        finding->excuse = EXCUSE_FIXTURES_SERVER;
    /* Such a thread, as a pool's, may be in the middle of its work when the test ends. */
    else if (handle->acquired.thread != scope->thread && handle->thread_started < scope->began)
        finding->excuse = EXCUSE_EARLIER_THREAD;
    /* An object that was still open may be why the test failed. */
    finding->always_shown = finding->excuse == EXCUSE_FAILED_TEST && scope->outcome == LT_FAILED &&
                            lt_kind_has(handle->kind, LT_LIBRARY_OBJECTS);
    if (history->events[LT_CLOSE_BEGAN] && !handle->released.call)
        candidate_relate(account, finding, "its close finished", &handle->released);
    else
        candidate_relate_by(account_of(account, history->releaser), finding, "released", history->release);
    if (history->events[LT_CLOSE_BEGAN])
        candidate_relate(account, finding, "its close began", &history->events[LT_CLOSE_BEGAN]->moment);
    return true;
}
