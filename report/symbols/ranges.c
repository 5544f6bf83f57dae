#include "symbols/ranges.h"

struct span {
    uint64_t start, end;
    int rank;
    const void *value;
};

void ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, int rank, const void *value)
{
    struct span *span;

    /* The linker leaves the code that it discarded at address zero. */
    if (start == 0 || start >= end)
        return;
    span = NEW(struct span);
    *span = (struct span){start, end, rank, value};
    list_add(&ranges->spans, span);
    ranges->sorted = false;
}

static int by_start(const void *left, const void *right)
{
    const struct span *a = left, *b = right;

    return a->start != b->start ? (a->start > b->start) - (a->start < b->start) : a->rank - b->rank;
}

void *ranges_find(struct ranges *ranges, uint64_t address)
{
    size_t low = 0, high = ranges->spans.count;
    const struct span *span;

    if (!ranges->sorted)
        list_sort(&ranges->spans, by_start);
    ranges->sorted = true;
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        span = ranges->spans.items[middle];
        if (span->start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    span = low ? ranges->spans.items[low - 1] : NULL;
    return span && address < span->end ? (void *)span->value : NULL;
}
