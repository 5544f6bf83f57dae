/* What is certain about the tests that have ended, while their processes are still running. */
#pragma once

#include "account/policy.h"
#include "base/map.h"

struct outlook {
    struct list failing; /* the findings that fail however the run goes on */
    bool awaits_fixture; /* another fails unless the teardown of an active fixture releases it */
    bool awaits_tests;   /* another has moved, unless the test that the baseline names has it too */
};

/* `entries` is NULL without a baseline. The futures are written into the dumps, which are of no use
 * afterwards. */
struct map outlooks_judge(const struct list *dumps, const struct policy *policy, const struct list *entries);
/* `test` is interned. */
struct outlook *outlook_of(struct map *outlooks, const char *test);
