/* What the options ask of judging. */
#pragma once

#include "base/list.h"

struct policy {
    unsigned failing; /* a bit for each problem */
    bool strict;      /* notes fail too */
    bool fail_on_unwatched;
    bool one_rank;    /* the job's other ranks are judged elsewhere */
    bool postmortems; /* are wanted too */
    struct list suppressions;
};
