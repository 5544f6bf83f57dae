/* Where many small blocks lie side by side, the shards keep them in an array for each region of addresses,
 * with a word for each 32 bytes. That takes less memory than their hash tables, and is read and written in
 * order.
 *
 * A list belongs to one shard, whose lock every function needs. Its highest region comes first. */
#pragma once

#include "kinds/heap/blocks.h"

enum {
    LT_REGION_BITS = 22
};

struct lt_region;

/* For a block that the direct table could hold. Returns false if there is no memory for its region. */
bool lt_region_insert(struct lt_region **list, struct lt_block block);
/* These give a block of zeros if there is none. */
struct lt_block lt_region_find(struct lt_region **list, uintptr_t address);
struct lt_block lt_region_remove(struct lt_region **list, uintptr_t address);

size_t lt_regions_count(const struct lt_region *list);
/* Zero for an empty list. */
uintptr_t lt_regions_highest(const struct lt_region *list);
/* Takes the highest region off the list. Its blocks go before `*end`, which is moved back, merged with the
 * last of the sorted blocks from `first` to `*last`. */
void lt_regions_merge_highest(struct lt_region **list, const struct lt_block *first, struct lt_block **last,
                              struct lt_block **end);
