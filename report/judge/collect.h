/* Merges what the processes show into findings: one for each problem, kind, test and site. */
#pragma once

#include "judge/judge.h"
#include "judge/lineage.h"

/* Belongs to unfreed.c. */
struct unfreed {
    struct list dumps, remains;
    struct map losing_calls, by_place;
};

struct collector {
    const struct policy *policy;
    struct result *result;
    struct map groups, sums;
    struct map processes; /* by dump */
    struct map removers; /* from a handle's `released` to the removal in another process that it stands for */
    struct list latest;  /* the findings that have been added to, since it was last emptied */
    struct unfreed unfreed;
};

bool would_fail(const struct policy *policy, enum problem problem, const char *excuse);

/* `seen` has a problem, kind, site, stack, count and what else is known. It is copied if it is the first.
 * Returns that copy. */
struct finding *collect(struct collector *collector, const struct finding *seen,
                        const struct attempt *attempt, int32_t rank);

/* Makes it the finding's detail, or one of its `others`. */
void add_detail(struct finding *finding, const char *detail);
void add_related(struct finding *finding, const char *role, const char *test, const struct list *stack);
