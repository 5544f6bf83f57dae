#include "account/open.h"

#include "account/account.h"
#include "account/inner.h"
#include "account/shm.h"
#include "interpose/format/known.h"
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

static bool runs_project_code(const struct dump *dump)
{
    FOR_EACH(const struct lt_module_record *, module, dump->records[LT_MODULE])
        if (origin_of_module(dump, module) == PROJECT)
            return true;
    FOR_EACH(const struct lt_python_frame_record *, frame, dump->records[LT_PYTHON_FRAME])
        if (origin_of_python(dump_string(dump, frame->file)) == PROJECT)
            return true;
    return false;
}

static bool is_manager(const struct dump *dump)
{
    FOR_EACH(const struct lt_python_frame_record *, frame, dump->records[LT_PYTHON_FRAME])
        if (lt_known(LT_BY_PYTHON_FILE, dump_string(dump, frame->file), LT_IS_MANAGER) &&
            lt_known(LT_BY_PYTHON_FUNCTION, dump_string(dump, frame->function), LT_IS_MANAGER))
            return true;
    return false;
}

static void find_excuse(struct account *account)
{
    const struct process *process = account->process;
    const struct lt_header *header = account->dump->header;

    if (process->has_scopes)
        return;
    bool of_system = path_is_system(process->program) && !runs_project_code(account->dump);
    if (lt_known(LT_BY_FILE_NAME, process->program, LT_IS_RANK_LAUNCHER) ||
        (process->is_whole_test &&
         (process->has_tests_below || (of_system && account->dump->records[LT_SPAWN].count))))
        account->excuse = "in a command that only launches the tests";
    else if (!process->is_whole_test && of_system)
        account->excuse = "in a system program";
    account->is_system_or_launcher = account->excuse != NULL;
    if (!account->excuse && is_manager(account->dump))
        account->excuse = "in a multiprocessing manager, which exits with its threads at work";
    if (!account->excuse && header->flags & LT_FORKED && header->end != LT_END_EXIT &&
        !process_cut_short(process))
        account->excuse = "in a forked child that ended by _exit or exec";
}

struct list accounts_open(const struct lineage *lineage, const struct map *shm_fates,
                          struct collector *collector)
{
    struct list accounts = {0};

    FOR_EACH(const struct process *, process, lineage->processes) {
        struct account *account = MAP_OBJECT(&collector->accounts, process->dump, struct account);

        *account = (struct account){process, process->dump, .collector = collector};
        /* A death test ends in the middle, on purpose and perhaps by a deliberate mistake. */
        if (process->dump->header->flags & LT_DEATH_TEST && process->ending.type != HUNG)
            continue;
        find_excuse(account);
        add_histories(account, shm_fates);
        add_teardowns(account);
        list_add(&accounts, account);
    }
    return accounts;
}
