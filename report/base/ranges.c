#include "base/ranges.h"

struct span {
    uint64_t start, end;
    int rank;
    const void *value;
};

void ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, int rank, const void *value)
{
    /* The linker leaves the code that it discarded at address zero. */
    if (start == 0 || start >= end)
        return;
    list_add(&ranges->spans, COPY((struct span){start, end, rank, value}));
    ranges->sorted = false;
}

static int by_start(const void *left, const void *right)
{
    const struct span *a = left, *b = right;

    return a->start != b->start ? COMPARE(a->start, b->start) : a->rank - b->rank;
}

static uint64_t start_of(const void *span)
{
    return ((const struct span *)span)->start;
}

void *ranges_find(struct ranges *ranges, uint64_t address)
{
    if (!ranges->sorted)
        list_sort(&ranges->spans, by_start);
    ranges->sorted = true;
    size_t before = list_count_below(&ranges->spans, start_of, address + 1);
    const struct span *span = before ? ranges->spans.items[before - 1] : NULL;
    return span && address < span->end ? (void *)span->value : NULL;
}
