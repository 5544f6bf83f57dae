/* What the options ask of judging. */
#pragma once

#include "base/list.h"
#include "interpose/format/kinds.h"

/* What a baseline's writer was able to find. Anything else is only a note, so that an upgrade turns no gate
 * red. */
struct sight {
    bool is_limited;
    bool inside;       /* findings inside a library */
    unsigned problems; /* a bit for each */
    struct lt_kind_set kinds;
};

static inline bool sight_is_of_version_1(const struct sight *sight)
{
    return sight->is_limited && !sight->inside;
}

struct policy {
    unsigned failing; /* a bit for each problem */
    bool strict;      /* notes fail too */
    bool fail_on_unwatched;
    bool one_rank;            /* the job's other ranks are judged elsewhere */
    bool is_one_test_of_many; /* under --wrapper */
    bool postmortems;         /* are wanted too */
    bool lists_unused;
    struct list suppressions;
    struct sight sight;
};
