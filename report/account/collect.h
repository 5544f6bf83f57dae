/* Merges what the processes show into findings: one for each problem, kind, test and site. */
#pragma once

#include "account/policy.h"
#include "lineage/process.h"
#include "model/finding.h"

struct collector {
    const struct policy *policy;
    struct result *result;
    struct map groups, sums;
    struct map accounts; /* by dump */
    struct map hidden;   /* the result's counts of what was suppressed, by rule */
    struct map used;     /* the suppressions, markers and allowances that have matched */
    struct list
        latest; /* the findings that the current account has added to, if there is to be a postmortem */
    struct list losses; /* see unfreed.h */
};

#define UNUSED_REMEDY "Delete it, unless it is for tests or systems that this run did not cover."

/* Adds to the result's count for a rule, which `key` stands for. */
void collector_hide(struct collector *collector, const void *key, struct hidden more);

bool policy_fails(const struct policy *policy, enum problem problem, enum excuse excuse);

/* `seen` has a problem, kind, site, stack, count and what else is known. It is copied if it is the first.
 * Returns that copy. */
struct finding *collector_add(struct collector *collector, const struct finding *seen,
                              const struct attempt *attempt, int32_t rank);
