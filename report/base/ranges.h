/* A table from address ranges to anything. */
#pragma once

#include <stdint.h>

#include "base/list.h"

struct ranges {
    struct list spans;
    bool sorted;
};

/* Of ranges with the same start, the one with the highest `rank` is found. */
void ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, int rank, const void *value);
void *ranges_find(struct ranges *ranges, uint64_t address);
