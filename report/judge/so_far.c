/* A handle that has outlived its test may never be released, or be released by a later test, or by a
 * fixture's teardown. Each of these futures is written into the dumps and judged as any run is, so the rules
 * exist once. A finding is certain if it fails in all of them. */
#include "judge/so_far.h"

#include "judge/baseline.h"
#include "judge/diff.h"
#include "judge/shown.h"
#include "load/dump.h"

enum future {
    NEVER_RELEASED,
    RELEASED_LATE,
    RELEASED_BY_FIXTURE,
    FUTURES
};

/* Later than any time that was recorded. */
#define SOME_DAY (UINT64_MAX - 1)

static void write_future(const struct dump *dump, enum future future)
{
    struct lt_handle_record *handle;
    struct lt_scope_record *scope;

    if (future == RELEASED_LATE) {
        FOR_EACH(handle, dump->records[LT_HANDLE]) {
            /* Its context may yet free it, which is not late. */
            if (handle->state == LT_LIVE && lt_kind_parent_rule(handle->kind) == LT_FREED_WITH_CONTEXT) {
                handle->state = LT_RELEASED;
                handle->flags &= ~LT_OUTLIVED;
            } else if (handle->state == LT_LIVE && handle->flags & LT_OUTLIVED) {
                handle->state = LT_RELEASED;
                handle->released = (struct lt_moment){.time = SOME_DAY};
            }
        }
    } else if (future == RELEASED_BY_FIXTURE) {
        FOR_EACH(scope, dump->records[LT_SCOPE])
            if (scope->type == LT_FIXTURE && !scope->ended && !scope->teardown)
                scope->teardown = SOME_DAY;
    }
}

static struct list findings_in(enum future future, struct list *dumps, const struct policy *policy)
{
    struct result result = {0};
    const struct dump *dump;

    FOR_EACH(dump, *dumps)
        if (dump->header->end == LT_END_NONE)
            write_future(dump, future);
    judge(dumps, policy, &result);
    return result.findings;
}

static enum problem merged(enum problem problem, bool merge)
{
    return merge && problem == LATE_RELEASE ? LEAK : problem;
}

/* Compares copies. With `merge`, a leak and a late release may stand for each other: of the handles from one
 * site, some may be released and some not. */
static struct list compared(const struct list *findings, const struct list *entries, bool merge)
{
    struct result result = {0};
    struct list accepted = {0};
    const struct finding *finding;
    const struct entry *entry;

    if (!entries)
        return *findings;
    FOR_EACH(finding, *findings) {
        struct finding *copy = memcpy(NEW(struct finding), finding, sizeof *copy);

        copy->problem = merged(copy->problem, merge);
        list_add(&result.findings, copy);
    }
    FOR_EACH(entry, *entries) {
        struct entry *copy = memcpy(NEW(struct entry), entry, sizeof *copy);

        copy->problem = merged(copy->problem, merge);
        list_add(&accepted, copy);
    }
    compare_with_baseline(&result, &accepted);
    return result.findings;
}

static struct map failures_among(struct list findings)
{
    const struct finding *finding;
    struct map failures = {0};

    FOR_EACH(finding, findings) {
        uint64_t identity = lasting_identity(finding);

        if (finding->fails)
            *map_place(&failures, &identity, sizeof identity) = (void *)finding;
    }
    return failures;
}

static bool has(struct map failures, const struct finding *finding)
{
    uint64_t identity = lasting_identity(finding);

    return map_get(&failures, &identity, sizeof identity);
}

struct outlook *outlook_of(struct map *outlooks, const char *test)
{
    return map_object(outlooks, &test, sizeof test, sizeof(struct outlook));
}

struct map judge_so_far(struct list *dumps, const struct policy *policy, const struct list *entries)
{
    struct list findings[FUTURES], present;
    struct map late, late_or_never, by_fixture, by_fixture_or_never, outlooks = {0};
    const struct finding *finding;

    for (enum future future = 0; future < FUTURES; future++)
        findings[future] = findings_in(future, dumps, policy);
    present = compared(&findings[NEVER_RELEASED], entries, false);
    late = failures_among(compared(&findings[RELEASED_LATE], entries, false));
    late_or_never = failures_among(compared(&findings[RELEASED_LATE], entries, true));
    by_fixture = failures_among(compared(&findings[RELEASED_BY_FIXTURE], entries, false));
    by_fixture_or_never = failures_among(compared(&findings[RELEASED_BY_FIXTURE], entries, true));
    FOR_EACH(finding, present) {
        struct outlook *outlook = outlook_of(&outlooks, finding->test);

        outlook->awaits_tests |= finding->status == MOVED;
        /* What is left out here passes in some future that only the end of the process decides. */
        if (!finding->fails || !has(late, finding) || !has(late_or_never, finding))
            continue;
        if (has(by_fixture, finding) && has(by_fixture_or_never, finding))
            list_add(&outlook->failing, finding);
        else
            outlook->awaits_fixture = true;
    }
    return outlooks;
}
