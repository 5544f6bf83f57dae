/* A handle that has outlived its test may never be released, or be released by a later test, or by a
 * fixture's teardown. Each of these futures is written into the dumps and judged as any run is, so the rules
 * exist once. A finding is certain if it fails in all of them. */
#include "commands/forecast.h"

#include "baseline/baseline.h"
#include "commands/receipts.h"
#include "judge.h"
#include "load/dump.h"

enum future {
    NEVER_RELEASED,
    RELEASED_LATE,
    RELEASED_BY_FIXTURE,
};

/* Later than any time that was recorded. */
#define SOME_DAY (UINT64_MAX - 1)

static void write_future(const struct dump *dump, enum future future)
{
    if (future == RELEASED_LATE) {
        FOR_EACH(struct lt_handle_record *, handle, dump->records[LT_HANDLE]) {
            /* Its context may yet free it, or a package release it at exit, which is not late. */
            if (handle->state == LT_LIVE && (lt_kind_parent_rule(handle->kind) == LT_FREED_WITH_CONTEXT ||
                                             handle->kind == LT_CU_PRIMARY_CONTEXT)) {
                handle->state = LT_RELEASED;
                handle->flags &= ~LT_OUTLIVED;
            } else if (handle->state == LT_LIVE && handle->flags & LT_OUTLIVED) {
                handle->state = LT_RELEASED;
                handle->released = (struct lt_moment){.time = SOME_DAY};
            }
        }
    } else if (future == RELEASED_BY_FIXTURE) {
        FOR_EACH(struct lt_scope_record *, scope, dump->records[LT_SCOPE])
            if (scope->type == LT_FIXTURE && !scope->ended && !scope->teardown)
                scope->teardown = SOME_DAY;
    }
}

static struct list findings_in(enum future future, const struct list *dumps, const struct policy *policy)
{
    struct result result = {0};

    FOR_EACH(const struct dump *, dump, *dumps)
        if (dump->header->end == LT_END_NONE)
            write_future(dump, future);
    judge(dumps, policy, &result);
    return result.findings;
}

static enum problem merged(enum problem problem, bool merge)
{
    return merge && problem == LATE_RELEASE ? LEAK : problem;
}

/* With `merge`, a leak and a late release may stand for each other: of the handles from one
 * site, some may be released and some not. */
static struct list compared(const struct list *findings, const struct list *entries, bool merge)
{
    struct list copies = findings_copy(findings), accepted = {0};

    if (!entries)
        return copies;
    FOR_EACH(struct finding *, finding, copies)
        finding->problem = merged(finding->problem, merge);
    FOR_EACH(struct entry *, entry, *entries) {
        list_add(&accepted, entry = COPY(*entry));
        entry->id.problem = merged(entry->id.problem, merge);
    }
    return baseline_compare(&(struct result){.findings = copies}, &accepted).findings;
}

static struct map failures_among(struct list findings)
{
    struct map failures = {0};

    FOR_EACH(const struct finding *, finding, findings) {
        uint64_t identity = receipt_identity(finding);

        if (finding->fails)
            *MAP_PLACE(&failures, identity) = (void *)finding;
    }
    return failures;
}

static bool has(struct map failures, const struct finding *finding)
{
    uint64_t identity = receipt_identity(finding);

    return MAP_GET(&failures, identity);
}

struct outlook *outlook_of(struct map *outlooks, const char *test)
{
    return MAP_OBJECT(outlooks, test, struct outlook);
}

struct map outlooks_judge(const struct list *dumps, const struct policy *policy, const struct list *entries)
{
    struct map late, late_or_never, by_fixture, by_fixture_or_never, outlooks = {0};

    /* Each future is written over the one before. */
    struct list never = findings_in(NEVER_RELEASED, dumps, policy);
    struct list released = findings_in(RELEASED_LATE, dumps, policy);
    struct list torn_down = findings_in(RELEASED_BY_FIXTURE, dumps, policy);
    struct list present = compared(&never, entries, false);
    late = failures_among(compared(&released, entries, false));
    late_or_never = failures_among(compared(&released, entries, true));
    by_fixture = failures_among(compared(&torn_down, entries, false));
    by_fixture_or_never = failures_among(compared(&torn_down, entries, true));
    FOR_EACH(const struct finding *, finding, present) {
        struct outlook *outlook = outlook_of(&outlooks, finding->test);

        outlook->awaits_tests |= finding->status == MOVED;
        /* What is left out here passes in some future that only the end of the process decides. */
        /* And a test that is not repeatable has passed all the same. */
        if (!finding->fails || finding->problem == NOT_REPEATABLE || !has(late, finding) ||
            !has(late_or_never, finding))
            continue;
        if (has(by_fixture, finding) && has(by_fixture_or_never, finding))
            list_add(&outlook->failing, finding);
        else
            outlook->awaits_fixture = true;
    }
    return outlooks;
}
