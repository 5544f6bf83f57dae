#include "judge/levels.h"

#include "judge/inner.h"

/* A change in what is held or, if it has a test, a moment at which to look. Amounts wrap around to subtract.
 */
struct change {
    uint64_t time, count, bytes;
    enum lt_kind kind;
    struct test *test;
};

static void add_change(struct list *changes, struct change change)
{
    list_add(changes, memcpy(NEW(struct change), &change, sizeof change));
}

/* The last few of those that were released in time are still in the ledger, and would show as a false rise.
 */
static void add_handles(struct list *changes, const struct handles *handles)
{
    const struct history *history;

    FOR_EACH(history, handles->histories) {
        const struct lt_handle_record *handle = history->record;
        uint64_t count = handle->flags & LT_COUNTED && history->bytes ? history->bytes : 1;

        if ((handle->state != LT_LIVE && !(handle->flags & LT_OUTLIVED)) || !is_chargeable(handles, handle))
            continue;
        add_change(changes, (struct change){handle->acquired.time, count, .kind = handle->kind});
        if (handle->state != LT_LIVE)
            add_change(changes,
                       (struct change){handle->released.time > handle->acquired.time ? handle->released.time
                                                                                     : handle->acquired.time,
                                       -count, .kind = handle->kind});
    }
}

/* Blocks have no times, so each counts from the start of its scope. */
static void add_heap(struct list *changes, const struct process *process)
{
    const struct dump *dump = process->dump;
    const struct lt_heap_total_record *total;

    FOR_EACH(total, dump->records[LT_HEAP_TOTAL]) {
        const struct lt_scope_record *scope = dump_record(dump, total->scope);

        if (total->live.count && (scope || !process->has_scopes) &&
            !is_inner(dump, total->owner, total->stack))
            add_change(changes, (struct change){scope ? scope->began : 0, total->live.count,
                                                total->live.bytes, .kind = LT_HEAP});
    }
}

static int by_time(const void *left, const void *right)
{
    const struct change *a = left, *b = right;

    return (a->time > b->time) - (a->time < b->time);
}

static void raise_to(uint64_t *level, uint64_t value)
{
    if (value > *level)
        *level = value;
}

void measure_levels(const struct handles *handles)
{
    const struct process *process = handles->account->process;
    uint64_t live[LT_KIND_COUNT] = {0}, bytes = 0;
    const struct lt_scope_record *scope;
    const struct change *change;
    struct list changes = {0};

    if (!is_test_process(process) || handles->account->is_bystander)
        return;
    add_handles(&changes, handles);
    add_heap(&changes, process);
    FOR_EACH(scope, handles->dump->records[LT_SCOPE])
        add_change(&changes,
                   (struct change){scope->ended ? scope->ended : UINT64_MAX,
                                   .test = attempt_in(process, dump_ref(handles->dump, scope))->test});
    if (!process->has_scopes)
        add_change(&changes, (struct change){UINT64_MAX, .test = process->attempt->test});
    list_sort(&changes, by_time);
    FOR_EACH(change, changes) {
        live[change->kind] += change->count;
        bytes += change->bytes;
        if (!change->test)
            continue;
        for (unsigned kind = 0; kind < LT_KIND_COUNT; kind++)
            raise_to(&change->test->live[kind], live[kind]);
        raise_to(&change->test->live_bytes, bytes);
    }
}
