#include "account/account.h"

#include <unistd.h>

#include "account/inner.h"
#include "symbols/fingerprint.h"
#include "symbols/symbolize.h"

const struct account *account_of(const struct account *account, const struct dump *dump)
{
    return MAP_GET(&account->collector->accounts, dump);
}

const struct history *account_history(const struct account *account, uint64_t serial)
{
    return MAP_GET(&account->by_serial, serial);
}

const struct history *account_parent(const struct account *account, const struct history *history)
{
    return account_history(account, history->record->parents[0]);
}

uint64_t history_count(const struct history *history)
{
    return history->record->flags & LT_COUNTED && history->bytes ? history->bytes : 1;
}

const struct list *account_stack(const struct account *account, lt_ref stack)
{
    return stack_symbolize(account->dump, stack, &account->collector->result->warnings);
}

const struct list *account_whole_stack(const struct account *account, lt_ref stack)
{
    static struct map known;
    lt_ref outer = dump_context(account->dump, stack).outer;
    const void *record = dump_record(account->dump, stack);

    if (!outer)
        return account_stack(account, stack);
    struct list *whole = MAP_OBJECT(&known, record, struct list);
    if (!whole->count) {
        list_add_all(whole, account_stack(account, stack));
        list_add_all(whole, account_stack(account, outer));
        stack_give_callers_to_runner(whole);
    }
    return whole;
}

const struct site *account_native_site(const struct account *account, lt_ref stack)
{
    return site_of(account_stack(account, dump_native_stack(account->dump, stack)), NULL);
}

const char *account_test(const struct account *account, lt_ref scope)
{
    return process_attempt(account->process, scope)->test->name;
}

bool account_charges(const struct account *account, const struct lt_handle_record *handle)
{
    return lt_kind_in(&account->dump->header->kinds, handle->kind) &&
           !(handle->kind == LT_FD && handle->id <= STDERR_FILENO) && !inner_handle(account->dump, handle);
}

bool account_notes_retained(const struct account *account, lt_ref scope)
{
    return !account->is_system_or_launcher && account->excuse != EXCUSE_DEATH_TEST &&
           (scope || !account->process->has_scopes);
}

bool account_judges_heap(const struct account *account)
{
    return account->dump->header->scan == LT_SCAN_DONE && !process_cut_short(account->process);
}

uint64_t scope_teardown_time(const void *scope)
{
    return ((const struct lt_scope_record *)scope)->teardown;
}
