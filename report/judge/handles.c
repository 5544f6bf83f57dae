#include <unistd.h>

#include "base/text.h"
#include "judge/charge.h"
#include "judge/inner.h"
#include "symbols/origin.h"

struct handles {
    const struct account *account;
    const struct dump *dump;
    struct map histories, folded;
    struct list teardowns; /* the fixtures that began one, by its time */
};

/* All that the ledger has on one resource. */
struct history {
    const struct lt_handle_record *record; /* a live piece, if there is one */
    uint64_t bytes;
    const struct lt_event_record *events[LT_EVENT_TYPES];
};

static struct history *history_of(struct handles *handles, uint64_t serial)
{
    return map_object(&handles->histories, &serial, sizeof serial, sizeof(struct history));
}

/* Of a mapping in pieces, the worst piece speaks for the whole. */
static int gravity(const struct lt_handle_record *piece)
{
    return piece->state != LT_LIVE ? 0 : piece->flags & LT_INDIRECT ? 1 : piece->flags & LT_REACHABLE ? 2 : 3;
}

static struct list gather(struct handles *handles)
{
    const struct lt_handle_record *record;
    const struct lt_event_record *event;
    struct list histories = {0};

    FOR_EACH(record, handles->dump->records[LT_HANDLE]) {
        struct history *history = record->state == LT_UNUSED ? NULL : history_of(handles, record->serial);

        if (!history)
            continue;
        if (!history->record)
            list_add(&histories, history);
        if (!history->record || gravity(record) > gravity(history->record))
            *history = (struct history){.record = record};
        if (gravity(record) == gravity(history->record))
            history->bytes += record->bytes;
    }
    FOR_EACH(event, handles->dump->records[LT_EVENT]) {
        struct history *history = history_of(handles, event->subject);

        if (!history->events[event->type])
            history->events[event->type] = event;
    }
    return histories;
}

static int by_teardown(const void *left, const void *right)
{
    const struct lt_scope_record *a = left, *b = right;

    return (a->teardown > b->teardown) - (a->teardown < b->teardown);
}

/* A fixture's teardown lasts until the runner has dropped its value. Teardowns that overlap end together. */
static bool released_by_active_fixture(const struct handles *handles, const struct lt_handle_record *handle)
{
    size_t low = 0, high = handles->teardowns.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (((const struct lt_scope_record *)handles->teardowns.items[middle])->teardown <=
            handle->released.time)
            low = middle + 1;
        else
            high = middle;
    }
    while (low-- > 0) {
        const struct lt_scope_record *fixture = handles->teardowns.items[low];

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
    return handle->flags & LT_CROWDED && !handle->released.call &&
           (is_system_path(handle->detail) || starts_with(handle->detail, "/etc/") ||
            starts_with(handle->detail, "/proc/") || starts_with(handle->detail, "/sys/"));
}

static bool is_late(const struct handles *handles, const struct lt_handle_record *handle)
{
    const struct lt_scope_record *scope = dump_record(handles->dump, handle->acquired.scope);

    if (!scope || !(handle->flags & LT_OUTLIVED) || was_briefly_open(handle))
        return false;
    /* A thread from before the test keeps its own time. */
    if (handle->acquired.thread != scope->thread && handle->thread_started < scope->began)
        return false;
    return !released_by_active_fixture(handles, handle);
}

static void relate(const struct handles *handles, struct finding *finding, const char *role,
                   const struct lt_moment *moment)
{
    add_related(finding, role, account_test(handles->account, moment->scope),
                account_stack(handles->account, moment->stack, moment->call));
}

static const char *error_text(int error)
{
    return error > 0 ? format("%s (%s)", strerrorname_np(error) ? strerrorname_np(error) : "an error",
                              strerror(error))
                     : format("status %d", error);
}

static bool judge_misuse(struct handles *handles, const struct history *history, struct finding *finding)
{
    const struct lt_event_record *orphaned = history->events[LT_PARENT_RELEASED];
    const struct lt_event_record *refused = history->events[LT_RELEASE_FAILED];

    if (orphaned) {
        const struct lt_handle_record *parent = history_of(handles, orphaned->other)->record;

        relate(handles, finding,
               format("its %s was released", parent ? lt_kind_name(parent->kind) : "parent"),
               &orphaned->moment);
    }
    if (refused)
        relate(handles, finding, format("its release failed with %s", error_text(refused->error)),
               &refused->moment);
    finding->problem = orphaned ? OUTLIVED_PARENT : FAILED_RELEASE;
    return orphaned || refused;
}

static bool judge_released(const struct handles *handles, const struct lt_handle_record *handle,
                           struct finding *finding)
{
    const struct lt_scope_record *scope = dump_record(handles->dump, handle->acquired.scope);

    if (!is_late(handles, handle))
        return false;
    finding->problem = LATE_RELEASE;
    if (scope->outcome == LT_FAILED || scope->outcome == LT_XFAILED)
        finding->excuse = "after a failed test, whose frames the runner keeps";
    relate(handles, finding, "released by", &handle->released);
    return true;
}

static bool judge_live(const struct handles *handles, const struct lt_handle_record *handle,
                       struct finding *finding)
{
    const struct lt_header *header = handles->dump->header;
    bool outside = handles->account->process->has_scopes && !handle->acquired.scope;

    finding->problem = outside && lt_kind_family(handle->kind) == LT_FAMILY_LIBC ? RETAINED : LEAK;
    if (!(handle->flags & LT_MEMORY))
        /* A process that was cut short had no chance to release what its running test held. */
        return header->end != LT_END_NONE || handle->flags & LT_OUTLIVED;
    if (header->scan == LT_SCAN_NONE || handle->flags & LT_INDIRECT)
        return false;
    if (!(handle->flags & LT_REACHABLE))
        return true;
    finding->problem = RETAINED;
    return notes_retained_memory(handles->account, handle->acquired.scope);
}

static const char *how_acquired(const struct handles *handles, const struct lt_handle_record *handle)
{
    const char *call = dump_string(handles->dump, handle->acquired.call);

    if (!call)
        return ", opened where no hook saw it, as by a raw system call or a driver";
    return format("%s%s by %s%s", *handle->detail ? ", " : "",
                  handle->kind == LT_FD        ? "opened"
                  : handle->kind == LT_MAPPING ? "mapped"
                                               : "created",
                  call, folded_text(&handles->folded, handle));
}

static void charge(struct handles *handles, const struct history *history)
{
    const struct lt_handle_record *handle = history->record;
    struct finding finding = {.detail = handle->detail, .count = 1, .bytes = history->bytes};

    if (!lt_kind_in(&handles->dump->header->kinds, handle->kind) ||
        (handle->kind == LT_FD && handle->id <= STDERR_FILENO) ||
        is_inner(handles->dump, handle->owner, handle->acquired.stack))
        return;
    if (judge_misuse(handles, history, &finding) ||
        (handle->state == LT_LIVE ? judge_live : judge_released)(handles, handle, &finding))
        submit(handles->account, &finding, handle->kind, &handle->acquired, how_acquired(handles, handle));
}

void charge_handles(const struct account *account)
{
    struct handles handles = {.account = account, .dump = account->dump, .folded = fold_inner(account->dump)};
    struct list histories = gather(&handles);
    const struct lt_scope_record *scope;
    const struct history *history;

    FOR_EACH(scope, account->dump->records[LT_SCOPE])
        if (scope->teardown)
            list_add(&handles.teardowns, scope);
    list_sort(&handles.teardowns, by_teardown);
    FOR_EACH(history, histories)
        charge(&handles, history);
}
