/* The rules that judge.c runs, one to a file. docs/concepts/judging.md has them in words. */
#pragma once

#include "account/account.h"

/* A rule about one process. It submits findings. */
typedef void process_rule(const struct account *account);
process_rule rule_handles, rule_inside, rule_shm, rule_files, rule_exec_inherited, rule_misuse,
    rule_failed_acquire, rule_heap, rule_growth, rule_not_repeatable, rule_over_limit, rule_crash;

/* A rule about whether the dumps tell the whole story. It adds remarks to the result. */
typedef void run_rule(const struct lineage *lineage, const struct policy *policy, struct result *result);
run_rule rule_blind_spots, rule_missing_ranks, rule_incomplete_dumps, rule_missing_dumps,
    rule_nothing_repeated;
