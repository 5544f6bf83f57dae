#include "account/levels.h"

#include "account/inner.h"

/* A change in what is held or, if it has a test, a moment at which to look. Amounts wrap around to subtract.
 */
struct change {
    uint64_t time, count, bytes;
    enum lt_kind kind;
    const struct test *test;
};

/* The last few handles that were released in time are still in the ledger, and would show as a false rise.
 */
static void add_handles(struct list *changes, const struct account *account)
{
    FOR_EACH(const struct history *, history, account->histories) {
        const struct lt_handle_record *handle = history->record;
        uint64_t count = history_count(history);

        if ((handle->state != LT_LIVE && !(handle->flags & LT_OUTLIVED)) || !account_charges(account, handle))
            continue;
        list_add(changes, COPY((struct change){handle->acquired.time, count, .kind = handle->kind}));
        if (handle->state != LT_LIVE)
            list_add(changes, COPY((struct change){MAX(handle->released.time, handle->acquired.time), -count,
                                                   .kind = handle->kind}));
    }
}

/* Blocks have no times, so each counts from the start of its scope. */
static void add_heap(struct list *changes, const struct process *process)
{
    const struct dump *dump = process->dump;

    FOR_EACH(const struct lt_heap_total_record *, total, dump->records[LT_HEAP_TOTAL]) {
        const struct lt_scope_record *scope = dump_record(dump, total->scope);

        if (total->live.count && (scope || !process->has_scopes) &&
            !inner_by_stack(dump, total->owner, total->stack))
            list_add(changes, COPY((struct change){scope ? scope->began : 0, total->live.count,
                                                   total->live.bytes, .kind = LT_HEAP}));
    }
}

static uint64_t time_of(const void *change)
{
    return ((const struct change *)change)->time;
}

void levels_measure(const struct account *account)
{
    const struct process *process = account->process;
    uint64_t live[LT_KIND_COUNT] = {0}, bytes = 0;
    struct list changes = {0};

    if (!process_is_test(process) || account->is_system_or_launcher || account->excuse == EXCUSE_DEATH_TEST)
        return;
    add_handles(&changes, account);
    add_heap(&changes, process);
    FOR_EACH(const struct lt_scope_record *, scope, account->dump->records[LT_SCOPE])
        list_add(&changes, COPY((struct change){
                               scope->ended ? scope->ended : UINT64_MAX,
                               .test = process_attempt(process, dump_ref(account->dump, scope))->test}));
    if (!process->has_scopes)
        list_add(&changes, COPY((struct change){UINT64_MAX, .test = process->attempt->test}));
    list_sort_by(&changes, time_of);
    FOR_EACH(const struct change *, change, changes) {
        live[change->kind] += change->count;
        bytes += change->bytes;
        if (!change->test)
            continue;
        struct test *test = MAP_GET(&account->collector->result->tests_by_name, change->test->name);
        for (unsigned kind = 0; kind < LT_KIND_COUNT; kind++)
            test->live[kind] = MAX(test->live[kind], live[kind]);
        test->live_bytes = MAX(test->live_bytes, bytes);
    }
}
