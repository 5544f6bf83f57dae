/* From dumps to findings. */
#pragma once

#include "result.h"

struct policy {
    unsigned failing; /* a bit for each problem */
    bool strict;      /* notes fail too */
    bool fail_on_unwatched;
    bool one_rank;  /* the job's other ranks are judged elsewhere */
    bool autopsies; /* are wanted too */
    struct list suppressions;
};

#define DEFAULT_FAILING ((1U << RETAINED) - 1)

void judge(struct list *dumps, const struct policy *policy, struct result *result);
