#include "hooks/plugin.h"

#include "core/environment.h"
#include "core/ledger.h"
#include "core/options.h"
#include "life/process.h"
#include "life/rounds.h"
#include "record/limits.h"

int leaktrail_python_allow(uint64_t id, const char *kinds)
{
    struct lt_kind_set set;
    struct lt_scope *scope;

    if (lt_kinds_parse(&set, kinds))
        return 0;
    if (!lt_enter_locked())
        return 1;
    if ((scope = lt_scope_by_id(id)))
        scope->record->allowed = lt_ledger_string(kinds);
    lt_leave_locked();
    return 1;
}

uint64_t leaktrail_python_incidents(void)
{
    return lt_ledger_counts[LT_SPAWN] + lt_ledger_counts[LT_MISUSE] + lt_ledger_counts[LT_EVENT] +
           lt_ledger_counts[LT_PEAK] + lt_ledger_counts[LT_CHANGE];
}

struct search {
    int pid;
    struct lt_spawn_record *latest;
};

static void find_start(const struct lt_record *record, void *context)
{
    struct lt_spawn_record *spawn = (struct lt_spawn_record *)record;
    struct search *search = context;

    if (record->type == LT_SPAWN && spawn->pid == search->pid)
        search->latest = spawn;
}

void leaktrail_python_disown(int pid)
{
    struct search search = {pid, NULL};

    if (!lt_enter_locked())
        return;
    lt_ledger_visit(find_start, &search);
    if (search.latest)
        search.latest->type = LT_SPAWN_NONE;
    lt_leave_locked();
}

int leaktrail_python_limit(uint64_t id, const char *list)
{
    struct lt_limits limits = lt_options.limits;
    struct lt_scope *scope;

    if (lt_limits_parse(&limits, list))
        return 0;
    if (!lt_enter_locked())
        return 1;
    if ((scope = lt_scope_by_id(id)))
        lt_limits_set(scope, &limits);
    lt_leave_locked();
    return 1;
}

void leaktrail_python_tests_are_over(void)
{
    lt_tests_are_over();
}

void leaktrail_python_finish(int status)
{
    lt_process_finish(status);
}

const char *leaktrail_python_variable(const char *name)
{
    return lt_environment_value(name);
}
