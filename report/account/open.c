#include "account/open.h"

#include "account/account.h"
#include "account/files.h"
#include "account/holders.h"
#include "account/inner.h"
#include "account/inside.h"
#include "account/shm.h"
#include "interpose/format/known.h"
#include "lineage/role.h"
#include "symbols/names.h"
#include "symbols/origin.h"

/* A mapping that was split is judged by its worst piece: lost, else reachable, else behind other lost memory.
 */
static int severity(const struct lt_handle_record *piece)
{
    return piece->state != LT_LIVE ? 0 : piece->flags & LT_INDIRECT ? 1 : piece->flags & LT_REACHABLE ? 2 : 3;
}

static void add_piece(struct account *account, const struct lt_handle_record *record,
                      const struct shm_fate *fate)
{
    struct history *history = MAP_OBJECT(&account->by_serial, record->serial, struct history);
    bool was_seen = fate && fate->removal;

    if (!history->record)
        list_add(&account->histories, history);
    if (!history->record || severity(record) > severity(history->record))
        *history = (struct history){record, target_parse(record->detail),
                                    .release = was_seen ? fate->removal : &record->released,
                                    .releaser = was_seen ? fate->remover : account->dump};
    if (severity(record) == severity(history->record))
        history->bytes += record->bytes;
}

static uint64_t serial_of(const void *history)
{
    return ((const struct history *)history)->record->serial;
}

static void add_histories(struct account *account, const struct map *shm_fates)
{
    struct list handles = {0};

    FOR_EACH(const struct lt_handle_record *, record, account->dump->records[LT_HANDLE]) {
        const struct shm_fate *fate = MAP_GET(shm_fates, record);

        if (record->state == LT_UNUSED)
            continue;
        record = fate ? &fate->handle : record;
        list_add(&handles, record);
        add_piece(account, record, fate);
    }
    account->folded = folded_sum(account->dump, &handles);
    list_sort_by(&account->histories, serial_of);
    FOR_EACH(const struct lt_event_record *, event, account->dump->records[LT_EVENT]) {
        struct history *history = MAP_GET(&account->by_serial, event->subject);

        if (history && !history->events[event->type])
            history->events[event->type] = event;
        if (history && event->type == LT_ABANDONED && history->record->kind == LT_PY_TASK &&
            event->moment.scope)
            *MAP_PLACE(&account->sweeps, history->record->acquired.scope) = (void *)event;
        if (history && event->type == LT_BLOCKED_BY && account_history(account, event->other))
            list_add(&history->blockers, account_history(account, event->other));
    }
}

static void add_teardowns(struct account *account)
{
    FOR_EACH(const struct lt_scope_record *, scope, account->dump->records[LT_SCOPE])
        if (scope->teardown)
            list_add(&account->teardowns, scope);
    list_sort_by(&account->teardowns, scope_teardown_time);
}

static bool is_manager(const struct dump *dump)
{
    FOR_EACH(const struct lt_python_frame_record *, frame, dump->records[LT_PYTHON_FRAME])
        if (lt_known(LT_BY_PYTHON_FILE, dump_string(dump, frame->file), LT_IS_MANAGER) &&
            origin_of_python(dump_string(dump, frame->file)) != PROJECT &&
            lt_known(LT_BY_PYTHON_FUNCTION, dump_string(dump, frame->function), LT_IS_MANAGER))
            return true;
    return false;
}

static bool has_rank_below(const struct process *process)
{
    FOR_EACH(const struct process *, child, process->children)
        if (process_begins_rank(child) || has_rank_below(child))
            return true;
    return false;
}

/* On another host, a launcher's ranks are not its descendants, but it has its own runtime's library. */
static bool launches_ranks(const struct process *process)
{
    if (!lt_known(LT_BY_FILE_NAME, process->program, LT_IS_RANK_LAUNCHER))
        return false;
    FOR_EACH(const struct lt_module_record *, module, process->dump->records[LT_MODULE])
        if (lt_known(LT_BY_LIBRARY, module_stem(dump_string(process->dump, module->path)),
                     LT_IS_RANK_LAUNCHER))
            return true;
    return has_rank_below(process);
}

static enum excuse excuse_of(const struct process *process)
{
    const struct lt_header *header = process->dump->header;

    if (header->flags & LT_DEATH_TEST && process->ending.type != HUNG)
        return EXCUSE_DEATH_TEST;
    if (process->has_scopes)
        return NO_EXCUSE;
    if (launches_ranks(process) || (process->has_tests_below && process_only_launches(process->parent)))
        return EXCUSE_LAUNCHER;
    if (!process->runs_project)
        return EXCUSE_SYSTEM_PROGRAM;
    if (is_manager(process->dump))
        return EXCUSE_MANAGER;
    return header->flags & LT_FORKED && header->end != LT_END_EXIT && !process_cut_short(process)
               ? EXCUSE_FORKED_CHILD
               : NO_EXCUSE;
}

struct list accounts_open(const struct lineage *lineage, const struct map *shm_fates,
                          struct collector *collector)
{
    struct list accounts = {0};

    FOR_EACH(const struct process *, process, lineage->processes) {
        struct account *account = MAP_OBJECT(&collector->accounts, process->dump, struct account);

        *account = (struct account){process, process->dump, excuse_of(process), .collector = collector};
        account->is_system_or_launcher =
            account->excuse == EXCUSE_LAUNCHER || account->excuse == EXCUSE_SYSTEM_PROGRAM;
        add_histories(account, shm_fates);
        inside_index(account);
        holders_index(account);
        add_teardowns(account);
        list_add(&accounts, account);
    }
    files_fold(&accounts);
    return accounts;
}
