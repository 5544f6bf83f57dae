#include "life/boundary.h"

#include "core/ledger.h"
#include "core/options.h"
#include "life/nesting.h"
#include "life/rounds.h"
#include "life/trackers.h"
#include "record/allowance.h"
#include "record/handle.h"
#include "record/limits.h"
#include "record/thread.h"
#include "record/usage.h"

/* Enters the guard and locks. What no hook saw is charged now, before the scope changes. `usage` is filled
 * in, if it is not NULL. */
static bool enter(struct lt_usage *usage)
{
    if (!lt_enter())
        return false;
    if (usage)
        *usage = lt_usage_now(false);
    lt_trackers_reconcile_and_lock();
    lt_thread_records_reclaim(false);
    return true;
}

/* Returns NULL, having left again, if there is no such scope. */
static struct lt_scope *enter_scope(uint64_t id)
{
    struct lt_scope *scope;

    if (!enter(NULL))
        return NULL;
    if (!(scope = lt_scope_by_id(id)))
        lt_leave_locked();
    return scope;
}

static void end_scope(struct lt_scope *scope, enum lt_outcome outcome, struct lt_usage usage)
{
    struct lt_scope_usage_record record = {.before = scope->usage, .after = usage, .scope = scope->ref};

    if (scope->record->type == LT_TEST && !scope->record->is_added)
        lt_ledger_append(LT_SCOPE_USAGE, &record, sizeof record, NULL);
    LT_EACH_TRACKER(at_scope_end, scope);
    while (scope->handles)
        lt_handle_outlive(scope->handles);
    lt_round_end(scope, outcome);
    lt_limits_end(scope);
    lt_allowances_end_with(scope);
    lt_scope_end(scope, outcome);
}

/* An `id` of zero is the innermost test. */
static void wait_and_end(uint64_t id, enum lt_outcome outcome)
{
    struct lt_usage usage;
    struct lt_scope *scope;

    LT_EACH_TRACKER(wait, false, id);
    if (!enter(&usage))
        return;
    if ((scope = id ? lt_scope_by_id(id) : lt_scope_innermost_test()))
        end_scope(scope, outcome, usage);
    lt_leave_locked();
}

void lt_boundary_end(uint64_t id, enum lt_outcome outcome)
{
    if (id)
        wait_and_end(id, outcome);
    else if (enter(NULL))
        lt_leave_locked();
}

void lt_boundary_end_innermost_test(void)
{
    wait_and_end(0, LT_OUTCOME_UNKNOWN);
}

uint64_t lt_boundary_begin(const char *name, unsigned traits)
{
    bool is_fixture = traits & LT_BEGIN_FIXTURE;
    struct lt_usage usage = {0};

    if (!enter(is_fixture || traits & LT_BEGIN_ADDED ? NULL : &usage))
        return 0;
    struct lt_scope *scope =
        lt_scope_begin(name && *name ? name : "(unnamed)", is_fixture ? LT_FIXTURE : LT_TEST);
    uint64_t id = scope ? scope->id : 0;
    /* Only a process without scopes is one test. */
    lt_limits_end(lt_scope_by_ref(0));
    lt_nesting_tests_begin();
    if (scope) {
        scope->usage = usage;
        scope->record->is_added = (traits & LT_BEGIN_ADDED) != 0;
    }
    if (scope && traits & LT_BEGIN_ROUND && name && *name)
        lt_round_begin(scope, true);
    if (scope && !is_fixture)
        lt_limits_set(scope, &lt_options.limits);
    lt_leave_locked();
    return id;
}

void lt_boundary_suspend(uint64_t id)
{
    struct lt_scope *scope = enter_scope(id);

    if (scope) {
        lt_scope_set_entered(scope, false);
        lt_leave_locked();
    }
}

void lt_boundary_teardown(uint64_t id)
{
    struct lt_scope *scope = enter_scope(id);

    if (scope) {
        if (!scope->record->teardown)
            scope->record->teardown = lt_now();
        lt_scope_set_entered(scope, true);
        lt_leave_locked();
    }
}

int lt_boundary_count_held(uint64_t id)
{
    struct lt_scope *scope = enter_scope(id);
    const struct lt_handle *handle;
    int count = 0;

    if (!scope)
        return 0;
    DL_FOREACH(scope->handles, handle)
        count += !(handle->record->flags & LT_MEMORY) && lt_kind_can_be_late(handle->record->kind);
    lt_leave_locked();
    return count;
}

void lt_boundary_hand_to_process(uint64_t id)
{
    struct lt_scope *scope = enter_scope(id);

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

void lt_boundary_allow(const char *kinds, const char *reason)
{
    if (enter(NULL)) {
        lt_allowance_begin(kinds ? kinds : "", reason ? reason : "");
        lt_leave_locked();
    }
}

void lt_boundary_end_allowing(void)
{
    if (enter(NULL)) {
        lt_allowance_end();
        lt_leave_locked();
    }
}

void lt_adapter_failed(const char *reason)
{
    if (lt_enter_locked()) {
        lt_ledger_trouble(LT_TROUBLE_ADAPTER, 0, reason);
        lt_leave_locked();
    }
}
