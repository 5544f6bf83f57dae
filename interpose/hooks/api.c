#include "hooks/api.h"

#include "life/boundary.h"
#include "life/rounds.h"
#include "runners/gtest.h"

static _Thread_local bool is_again;

void leaktrail_test_begin(const char *name)
{
    if (!(lt_runs_gtest && lt_gtest_header_begins(name)))
        lt_boundary_begin(name, LT_BEGIN_ROUND | (is_again ? LT_BEGIN_ADDED : 0));
    is_again = false;
}

int leaktrail_test_again(void)
{
    is_again = !lt_runs_gtest && lt_round_is_wanted();
    return is_again;
}

void leaktrail_test_end(void)
{
    if (!(lt_runs_gtest && lt_gtest_header_ends()))
        lt_boundary_end_innermost_test();
}

void leaktrail_allow_begin(const char *kinds, const char *reason)
{
    lt_boundary_allow(kinds, reason);
}

void leaktrail_allow_end(void)
{
    lt_boundary_end_allowing();
}

uint64_t leaktrail_scope_begin(const char *name, int is_fixture)
{
    return lt_boundary_begin(name, is_fixture ? LT_BEGIN_FIXTURE : 0);
}

void leaktrail_scope_suspend(uint64_t id)
{
    lt_boundary_suspend(id);
}

void leaktrail_scope_teardown(uint64_t id)
{
    lt_boundary_teardown(id);
}

int leaktrail_scope_held(uint64_t id)
{
    return lt_boundary_count_held(id);
}

void leaktrail_scope_collecting(uint64_t id, int collecting)
{
    struct lt_scope *scope;

    if (!lt_enter_locked())
        return;
    if ((scope = lt_scope_by_id(id)))
        scope->record->collecting = collecting != 0;
    lt_leave_locked();
}

void leaktrail_scope_end(uint64_t id, int outcome)
{
    lt_boundary_end(id, outcome > 0 && outcome < LT_OUTCOMES ? outcome : LT_OUTCOME_UNKNOWN);
}

int leaktrail_other_threads(void)
{
    int saved_errno = errno, others = lt_other_threads();

    errno = saved_errno;
    return others;
}

void leaktrail_adapter_failed(const char *reason)
{
    lt_adapter_failed(reason);
}
