#pragma once

#include "kinds/heap/blocks.h"

/* Sorts by address, in place and in linear time. Needs lt_lock(). */
void lt_sort_blocks(struct lt_block *items, size_t count);

/* The first of the sorted items from `low` to `high` that starts after the address, or else `high`. There is
 * no branch on the comparison, which the processor would guess wrong half the time. */
static inline size_t lt_blocks_after(const struct lt_block *items, size_t low, size_t high, uintptr_t address)
{
    size_t left = high - low;

    for (size_t half; (half = left / 2); left -= half)
        low += half & -(size_t)(items[low + half].address <= address);
    return low + (left && items[low].address <= address);
}
