/* The stages of judging. Each reads what the earlier ones made, and writes only to the result, or to the
 * collector that gathers its findings. */
#include "judge.h"

#include "account/allowance.h"
#include "account/kept.h"
#include "account/levels.h"
#include "account/open.h"
#include "account/shm.h"
#include "account/suppress.h"
#include "account/unfreed.h"
#include "base/progress.h"
#include "lineage/trace.h"
#include "postmortem/postmortem.h"
#include "provoke/combine.h"
#include "rules/rules.h"

static run_rule *const run_rules[] = {rule_blind_spots, rule_missing_ranks, rule_incomplete_dumps,
                                      rule_missing_dumps, rule_nothing_repeated};

/* The postmortem is last, since it lists what the rules have found. */
static process_rule *const process_stages[] = {
    rule_handles,    rule_inside,         rule_shm,       rule_files,   rule_exec_inherited,
    rule_misuse,     rule_failed_acquire, rule_heap,      rule_growth,  rule_not_repeatable,
    rule_over_limit, rule_crash,          levels_measure, kept_measure, postmortem_examine};

static void judge_as_one(const struct list *dumps, const struct policy *policy, struct result *result)
{
    struct collector collector = {.policy = policy, .result = result};
    const struct lineage lineage = lineage_trace(dumps, sight_is_of_version_1(&policy->sight), result);
    const struct map shm_fates = shm_match_removals(&lineage.dumps);
    const struct list accounts = accounts_open(&lineage, &shm_fates, &collector);

    for (size_t i = 0; i < COUNT(run_rules); i++)
        run_rules[i](&lineage, policy, result);
    FOR_EACH(const struct account *, account, accounts) {
        progress_show("judging processes", account_at, accounts.count);
        collector.latest = (struct list){0};
        for (size_t i = 0; i < COUNT(process_stages); i++)
            process_stages[i](account);
    }
    unfreed_count(&accounts, &collector.losses, result);
    if ((result->lists_unused = policy->lists_unused))
        suppressions_list_unused(&collector);
    allowances_check(&accounts);
    findings_sort(&result->findings);
    progress_clear();
}

void judge(const struct list *dumps, const struct policy *policy, struct result *result)
{
    if (provoked_is_among(dumps) && !policy->postmortems)
        provoked_combine(dumps, policy, judge_as_one, result);
    else
        judge_as_one(dumps, policy, result);
}
