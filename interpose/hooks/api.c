#include "hooks/api.h"

#include "core/ledger.h"
#include "core/pool.h"
#include "kinds/fd/descriptors.h"
#include "kinds/fd/table.h"
#include "kinds/mapping/mappings.h"
#include "kinds/object/objects.h"
#include "kinds/shm/shm.h"
#include "kinds/task/exit_wait.h"
#include "kinds/task/tasks.h"
#include "record/thread.h"
#include "record/usage.h"
#include "runners/gtest.h"

enum boundary {
    NO_BOUNDARY,
    BOUNDARY /* descriptors that no hook saw are charged before the scope changes */
};

/* `usage` is filled in, if it is not NULL. */
static bool enter(enum boundary boundary, struct lt_usage *usage)
{
    if (!lt_enter())
        return false;
    if (boundary)
        lt_fds_reconcile();
    if (usage)
        *usage = lt_usage_now(false);
    lt_lock();
    if (boundary) {
        lt_ipc_reconcile();
        lt_objects_reconcile();
        lt_tasks_reconcile();
        lt_flights_sweep(false);
    }
    return true;
}

/* Returns NULL, having left again, if there is no such scope. */
static struct lt_scope *enter_scope(uint64_t id, enum boundary boundary)
{
    struct lt_scope *scope;

    if (!enter(boundary, NULL))
        return NULL;
    if (!(scope = lt_scope_by_id(id)))
        lt_leave_locked();
    return scope;
}

static void end_scope(struct lt_scope *scope, enum lt_outcome outcome, struct lt_usage usage)
{
    struct lt_scope_usage_record record = {.before = scope->usage, .after = usage, .scope = scope->ref};

    if (scope->record->type == LT_TEST)
        lt_ledger_append(LT_SCOPE_USAGE, &record, sizeof record, NULL);
    lt_mappings_reconcile(scope);
    while (scope->handles) {
        struct lt_handle_record *held = scope->handles->record;

        if (held->kind == LT_FD)
            lt_fd_describe(held);
        else if ((held->kind == LT_THREAD_KIND || held->kind == LT_PROCESS) && !(held->id & LT_TASK_FINISHED))
            held->id |= LT_TASK_OUTLIVED_SCOPE;
        lt_handle_outlive(scope->handles);
    }
    lt_scope_end(scope, outcome);
}

uint64_t leaktrail_scope_begin(const char *name, int is_fixture)
{
    struct lt_usage usage = {0};
    struct lt_scope *scope;
    uint64_t id;

    if (!enter(BOUNDARY, is_fixture ? NULL : &usage))
        return 0;
    scope = lt_scope_begin(name && *name ? name : "(unnamed)", is_fixture ? LT_FIXTURE : LT_TEST);
    id = scope ? scope->id : 0;
    if (scope)
        scope->usage = usage;
    lt_leave_locked();
    return id;
}

void leaktrail_test_begin(const char *name)
{
    if (!(lt_runs_gtest && lt_gtest_header_begins(name)))
        leaktrail_scope_begin(name, 0);
}

void leaktrail_test_end(void)
{
    struct lt_usage usage;
    struct lt_scope *scope;

    if (lt_runs_gtest && lt_gtest_header_ends())
        return;
    lt_grace_at_scope_end(0);
    if (!enter(BOUNDARY, &usage))
        return;
    if ((scope = lt_scope_innermost_test()))
        end_scope(scope, LT_OUTCOME_UNKNOWN, usage);
    lt_leave_locked();
}

void leaktrail_scope_suspend(uint64_t id)
{
    struct lt_scope *scope = enter_scope(id, BOUNDARY);

    if (scope) {
        lt_scope_set_entered(scope, false);
        lt_leave_locked();
    }
}

void leaktrail_scope_teardown(uint64_t id)
{
    struct lt_scope *scope = enter_scope(id, BOUNDARY);

    if (scope) {
        if (!scope->record->teardown)
            scope->record->teardown = lt_now();
        lt_scope_set_entered(scope, true);
        lt_leave_locked();
    }
}

int leaktrail_scope_held(uint64_t id)
{
    struct lt_scope *scope = enter_scope(id, BOUNDARY);
    const struct lt_handle *handle;
    int count = 0;

    if (!scope)
        return 0;
    DL_FOREACH(scope->handles, handle)
        count += !(handle->record->flags & LT_MEMORY);
    lt_leave_locked();
    return count;
}

void leaktrail_scope_collecting(uint64_t id, int collecting)
{
    struct lt_scope *scope = enter_scope(id, NO_BOUNDARY);

    if (scope) {
        scope->record->collecting = collecting != 0;
        lt_leave_locked();
    }
}

void leaktrail_scope_end(uint64_t id, int outcome)
{
    struct lt_usage usage;
    struct lt_scope *scope;

    if (id)
        lt_grace_at_scope_end(id);
    if (!enter(BOUNDARY, &usage))
        return;
    if ((scope = lt_scope_by_id(id)))
        end_scope(scope, outcome > 0 && outcome < LT_OUTCOMES ? outcome : LT_OUTCOME_UNKNOWN, usage);
    lt_leave_locked();
}

void lt_scope_hand_to_process(uint64_t id)
{
    struct lt_scope *scope = enter_scope(id, BOUNDARY);

    if (!scope)
        return;
    while (scope->handles) {
        struct lt_handle_record *record = scope->handles->record;

        lt_handle_outlive(scope->handles);
        record->flags &= ~LT_OUTLIVED;
    }
    end_scope(scope, LT_OUTCOME_UNKNOWN, (struct lt_usage){0});
    lt_leave_locked();
}

int leaktrail_other_threads(void)
{
    int saved_errno = errno, others = lt_other_threads();

    errno = saved_errno;
    return others;
}

void leaktrail_adapter_failed(const char *reason)
{
    if (enter(NO_BOUNDARY, NULL)) {
        lt_ledger_trouble(LT_TROUBLE_ADAPTER, 0, reason);
        lt_leave_locked();
    }
}
