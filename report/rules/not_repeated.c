/* Tests whose growth --repeat could not judge. */
#include <inttypes.h>

#include "account/candidate.h"
#include "account/rounds.h"
#include "base/text.h"
#include "rules/rules.h"

static void charge(const struct account *account, const struct lt_round_record *round)
{
    const char *reason = dump_string(account->dump, round->reason);
    bool has_declined = round->flags & LT_ROUND_DECLINED;
    struct finding finding = {NOT_REPEATABLE,
                              LT_PROCESS,
                              .count = 1,
                              .rounds = 1,
                              .excuse = has_declined ? EXCUSE_RUNS_ONCE : NO_EXCUSE,
                              .always_shown = !has_declined};

    candidate_submit(
        account, &finding, target_named("not repeatable"), &(struct lt_moment){.scope = round->scope},
        format("%s%s%s",
               has_declined ? "" : format(": it passed, and then round %" PRIu32 " failed", round->number),
               reason ? ": " : "", reason ? reason : ""));
}

static void warn_of_failure_after_rounds(const struct account *account)
{
    struct map seen = {0};
    bool has_repeated = false;

    FOR_EACH(const struct lt_scope_record *, scope, account->dump->records[LT_SCOPE]) {
        const char *test = account_test(account, dump_ref(account->dump, scope));

        if (scope->type != LT_TEST)
            continue;
        if (!MAP_ADD(&seen, test)) {
            has_repeated = true;
        } else if (has_repeated && scope->outcome == LT_FAILED) {
            remark_add(
                &account->collector->result->warnings,
                format("%s failed after --repeat had run other tests several times", test),
                "If it passes without --repeat, it depends on what one of those changes. Mark that one "
                "leaktrail_once.");
            return;
        }
    }
}

void rule_not_repeatable(const struct account *account)
{
    const struct list all = series_of(account);
    struct map judged = {0};
    struct list others = {0};

    if (!(account->dump->header->flags & LT_REPEATING))
        return;
    FOR_EACH(const struct series *, series, all) {
        const char *test = account_test(account, series->last->scope);

        if (series->failure)
            charge(account, series->failure);
        if (series->failure || series_is_complete(series))
            MAP_ADD(&judged, test);
    }
    warn_of_failure_after_rounds(account);
    if (process_cut_short(account->process))
        return;
    FOR_EACH(const struct lt_scope_record *, scope, account->dump->records[LT_SCOPE]) {
        const char *test = account_test(account, dump_ref(account->dump, scope));

        if (scope->type == LT_TEST && MAP_ADD(&judged, test) &&
            (scope->outcome == LT_PASSED || scope->outcome == LT_OUTCOME_UNKNOWN))
            list_add(&others, test);
    }
    if (others.count)
        remark_add(
            &account->collector->result->warnings,
            format("--repeat has not judged the growth of %s%s, which ran too few times",
                   (const char *)others.items[0],
                   others.count > 1 ? format(" and %s", text_counted(others.count - 1, "more test")) : ""),
            "With leaktrail.h, run each test while leaktrail_test_again() asks for it. With GoogleTest, "
            "leave out --gtest_repeat.");
}

void rule_nothing_repeated(const struct lineage *lineage, const struct policy *policy, struct result *result)
{
    bool was_asked = false;

    (void)policy;
    FOR_EACH(const struct process *, process, lineage->processes) {
        if (process->has_scopes)
            return;
        was_asked |= process->dump->header->flags & LT_REPEATING;
    }
    if (was_asked)
        remark_add(
            &result->warnings, "--repeat had no effect, since the command marked no tests",
            "It repeats the tests of pytest, unittest and GoogleTest, and those that use leaktrail.h.");
}
