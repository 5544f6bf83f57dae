/* Findings from what became of each handle. */
#include "base/text.h"
#include "interpose/format/known.h"
#include "judge/histories.h"
#include "judge/inner.h"
#include "judge/tasks.h"
#include "symbols/origin.h"

static int by_teardown(const void *left, const void *right)
{
    const struct lt_scope_record *a = left, *b = right;

    return (a->teardown > b->teardown) - (a->teardown < b->teardown);
}

/* A fixture's teardown lasts until the runner has dropped its value. Teardowns that overlap end together. */
static bool released_by_active_fixture(const struct list *teardowns, const struct lt_handle_record *handle)
{
    size_t low = 0, high = teardowns->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (((const struct lt_scope_record *)teardowns->items[middle])->teardown <= handle->released.time)
            low = middle + 1;
        else
            high = middle;
    }
    while (low-- > 0) {
        const struct lt_scope_record *fixture = teardowns->items[low];

        if (fixture->ended && fixture->ended < handle->released.time)
            break;
        if (fixture->began <= handle->acquired.time)
            return true;
    }
    return false;
}

/* On a busy machine, a thread can be stalled for a whole comparison in the middle of one of glibc's brief
 * opens. */
static bool was_briefly_open(const struct lt_handle_record *handle)
{
    return handle->flags & LT_MAYBE_TRANSIENT && !handle->released.call &&
           (is_system_path(handle->detail) || lt_known(LT_BY_PATH, handle->detail, LT_IS_BRIEFLY_OPENED));
}

static bool is_late(const struct handles *handles, const struct list *teardowns,
                    const struct lt_handle_record *handle)
{
    const struct lt_scope_record *scope = dump_record(handles->dump, handle->acquired.scope);

    if (!scope || !(handle->flags & LT_OUTLIVED) || was_briefly_open(handle))
        return false;
    /* Completion events are meant to be acknowledged in batches. */
    if (handle->flags & LT_COUNTED)
        return false;
    /* A thread from before the test keeps its own time. */
    if (handle->acquired.thread != scope->thread && handle->thread_started < scope->began)
        return false;
    return !released_by_active_fixture(teardowns, handle);
}

static bool is_fabric(const struct lt_handle_record *handle)
{
    return lt_kind_family(handle->kind) != LT_FAMILY_LIBC;
}

static bool died_releasing(const struct handles *handles, const struct lt_handle_record *handle)
{
    return was_cut_short(handles->account->process) && handle->state == LT_LIVE &&
           handle->flags & LT_RELEASING;
}

/* The parent in whose release the process died, while this was live and its close had not begun. */
static const struct lt_handle_record *dying_parent(const struct handles *handles,
                                                   const struct lt_handle_record *handle)
{
    if (handle->state != LT_LIVE || handle->flags & (LT_RELEASING | LT_CLOSING) ||
        lt_kind_parent_rule(handle->kind) != LT_BEFORE_PARENT)
        return NULL;
    for (size_t i = 0; i < LT_MAX_PARENTS; i++) {
        const struct history *parent = history_of(handles, handle->parents[i]);

        if (parent && died_releasing(handles, parent->record))
            return parent->record;
    }
    return NULL;
}

static bool judge_order(const struct handles *handles, const struct history *history, struct finding *finding)
{
    const struct lt_event_record *orphaned = history->events[LT_PARENT_RELEASED],
                                 *refused = history->events[LT_RELEASE_FAILED];
    const struct lt_handle_record *handle = history->record,
                                  *dying = orphaned ? NULL : dying_parent(handles, handle);
    const struct history *parent = orphaned ? history_of(handles, orphaned->other) : NULL;
    bool refused_first = refused && (!orphaned || refused->moment.time < orphaned->moment.time);
    const char *refusal = refused ? format("its release failed with %s", error_text(refused->error)) : NULL;

    if (!refused && !dying &&
        (!orphaned || (lt_kind_parent_rule(handle->kind) == LT_NOT_AFTER_PARENT && !handle->released.call)))
        return false;
    finding->problem = refused_first ? FAILED_RELEASE : OUTLIVED_PARENT;
    if (refused_first)
        relate(handles->account, finding, refusal, &refused->moment);
    if (orphaned)
        relate(handles->account, finding,
               format("its %s was released", parent ? lt_kind_name(parent->record->kind) : "parent"),
               &orphaned->moment);
    if (dying)
        relate(handles->account, finding,
               format("the release of its %s never returned", lt_kind_name(dying->kind)), &dying->released);
    if (refused && !refused_first)
        relate(handles->account, finding, refusal, &refused->moment);
    if (handle->released.call)
        relate(handles->account, finding,
               died_releasing(handles, handle) ? "its own release never returned" : "released by",
               &handle->released);
    return true;
}

static bool judge_released(const struct handles *handles, const struct list *teardowns,
                           const struct history *history, struct finding *finding)
{
    const struct lt_handle_record *handle = history->record;
    const struct lt_scope_record *scope = dump_record(handles->dump, handle->acquired.scope);

    if (!is_late(handles, teardowns, handle))
        return false;
    mark_late(finding, scope);
    /* An object that was still open may be why the test failed. */
    finding->always_shown = scope->outcome == LT_FAILED && is_fabric(handle);
    relate(handles->account, finding,
           history->events[LT_CLOSE_BEGAN] && !handle->released.call ? "its close finished" : "released by",
           &handle->released);
    if (history->events[LT_CLOSE_BEGAN])
        relate(handles->account, finding, "its close began", &history->events[LT_CLOSE_BEGAN]->moment);
    return true;
}

static bool judge_live(const struct handles *handles, const struct lt_handle_record *handle,
                       struct finding *finding)
{
    const struct lt_header *header = handles->dump->header;
    bool outside = handles->account->process->has_scopes && !handle->acquired.scope;

    /* Whether one was left behind is for judge/ipc.c. */
    if (handle->kind == LT_SHM)
        return false;
    finding->problem = outside && !is_fabric(handle) ? RETAINED : LEAK;
    if (!handle->acquired.scope && is_pipe_to_child(handles, handle))
        finding->problem = RETAINED;
    if (handle->flags & (LT_RELEASING | LT_CLOSING))
        relate(handles->account, finding, "its close began", &handle->released);
    if (!(handle->flags & LT_MEMORY))
        /* A process that was cut short had no chance to release what its running test held. */
        return !was_cut_short(handles->account->process) || handle->flags & LT_OUTLIVED;
    if (header->scan == LT_SCAN_NONE || was_cut_short(handles->account->process) ||
        handle->flags & LT_INDIRECT)
        return false;
    if (!(handle->flags & LT_REACHABLE))
        return true;
    finding->problem = RETAINED;
    return notes_retained_memory(handles->account, handle->acquired.scope);
}

static const char *state_of_close(const struct history *history, enum problem problem)
{
    const struct lt_handle_record *handle = history->record;
    bool at_test_end = handle->flags & LT_OUTLIVED;
    const char *when = at_test_end ? " when its test ended" : "";

    if (is_task(handle))
        return state_of_task(handle);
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
static bool stands_for_reported_close(const struct handles *handles, const struct lt_handle_record *handle)
{
    const struct history *endpoint =
        handle->kind == LT_UCP_REQUEST ? history_of(handles, handle->parents[1]) : NULL;

    return endpoint && endpoint->reported;
}

static bool was_left_by_owner(const struct handles *handles, const struct history *history)
{
    return history->record->flags & LT_HANDED_OVER && history->events[LT_PARENT_RELEASED] &&
           lt_kind_in(&handles->dump->header->kinds, history->record->kind) &&
           history_of(handles, history->events[LT_PARENT_RELEASED]->other) &&
           !is_inner_handle(handles->dump,
                            history_of(handles, history->events[LT_PARENT_RELEASED]->other)->record);
}

static void charge(const struct handles *handles, const struct list *teardowns, struct history *history)
{
    const struct lt_handle_record *handle = history->record;
    struct finding finding;

    if (history->cause || stands_for_reported_close(handles, handle) ||
        !(is_chargeable(handles, handle) || was_left_by_owner(handles, history)))
        return;
    finding = finding_for(handles, history);
    /* One that was left behind is still a leak after its address has been used again. */
    if (!judge_order(handles, history, &finding) &&
        !(handle->state == LT_LIVE || history->events[LT_PARENT_RELEASED]
              ? judge_live(handles, handle, &finding)
              : judge_released(handles, teardowns, history, &finding)))
        return;
    if (!is_task(handle) || judge_task(handles, handle, &finding))
        submit_handle(handles, history, &finding, handle->acquired.scope,
                      state_of_close(history, finding.problem));
}

static void place_in_tree(const struct handles *handles, const struct history *history)
{
    const struct history *above = history;

    for (size_t depth = 0; depth < history->reported->owners.count && (above = parent_of(handles, above));
         depth++) {
        if (above->reported && !is_under(above->reported, history->reported)) {
            history->reported->under = above->reported;
            return;
        }
    }
}

void charge_handles(const struct handles *handles)
{
    struct list teardowns = {0}; /* the fixtures that began one, by its time */
    const struct lt_scope_record *scope;
    struct history *history;

    FOR_EACH(scope, handles->dump->records[LT_SCOPE])
        if (scope->teardown)
            list_add(&teardowns, scope);
    list_sort(&teardowns, by_teardown);
    charge_refusals(handles);
    FOR_EACH(history, handles->histories)
        charge(handles, &teardowns, history);
    FOR_EACH(history, handles->histories)
        if (history->reported && !history->reported->under)
            place_in_tree(handles, history);
}
