/* A radix sort from the highest digit down. qsort() allocates. */
#include "kinds/heap/sort.h"

#include "core/guard.h"

enum {
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    FEW = 24,
};

static void insertion_sort(struct lt_block *items, size_t count)
{
    for (size_t next = 1; next < count; next++) {
        struct lt_block item = items[next];
        size_t at = next;

        for (; at && items[at - 1].address > item.address; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

struct digit {
    uint64_t lowest;
    unsigned shift;
};

static inline size_t digit_of(struct lt_block item, struct digit digit)
{
    return (item.address - digit.lowest) >> digit.shift;
}

/* Each swap puts one item into its part. The swaps of a pass do not wait for each other, as they would if one
 * item were followed around. The arrays are static since the thread's stack may be nearly used up. */
static void distribute(struct lt_block *items, size_t count, struct digit digit)
{
    static uint32_t next[DIGITS], ends[DIGITS];

    memset(ends, 0, sizeof ends);
    for (size_t at = 0; at < count; at++)
        ends[digit_of(items[at], digit)]++;
    for (uint32_t part = 0, sum = 0; part < DIGITS; part++) {
        next[part] = sum;
        ends[part] = sum += ends[part];
    }
    for (size_t left = count; left;)
        for (size_t part = 0; part < DIGITS; part++)
            for (size_t at = next[part]; at < ends[part]; at++, left--) {
                struct lt_block item = items[at], *place = &items[next[digit_of(item, digit)]++];

                items[at] = *place;
                *place = item;
            }
}

void lt_sort_blocks(struct lt_block *items, size_t count)
{
    struct digit digit = {UINT64_MAX, 0};
    uint64_t highest = 0;
    bool is_sorted = true;

    LT_ASSERT_LOCKED();
    if (count <= FEW) {
        insertion_sort(items, count);
        return;
    }
    for (size_t at = 0; at < count; at++) {
        uint64_t address = items[at].address;

        is_sorted &= address >= highest;
        highest = address > highest ? address : highest;
        digit.lowest = address < digit.lowest ? address : digit.lowest;
    }
    if (is_sorted)
        return;
    while ((highest - digit.lowest) >> digit.shift >= DIGITS)
        digit.shift++;
    distribute(items, count, digit);
    for (size_t at = 0, end = 0; at < count; at = end) {
        while (end < count && digit_of(items[end], digit) == digit_of(items[at], digit))
            end++;
        lt_sort_blocks(items + at, end - at);
    }
}
