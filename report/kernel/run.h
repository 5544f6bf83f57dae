/* What the kernel's side needs to know about the `leaktrail run` that it works for. */
#pragma once

#include "interpose/format/format.h"

struct watched_run {
    struct lt_header *launcher; /* its own ledger's header, where trouble is noted */
    const struct lt_location_record *place;
    const char *id, *directory; /* the dumps' names start with the id */
};
