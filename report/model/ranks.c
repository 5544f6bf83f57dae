#include "model/ranks.h"

#include "base/text.h"
#include "interpose/format/format.h"

static uint64_t number_of(const void *rank)
{
    return (uintptr_t)rank;
}

void ranks_add(struct list *ranks, int32_t rank)
{
    size_t at = list_count_below(ranks, number_of, (uint64_t)rank);

    if (rank == LT_NO_RANK || (at < ranks->count && AS_NUMBER(ranks->items[at]) == rank))
        return;
    list_add(ranks, NULL);
    memmove(ranks->items + at + 1, ranks->items + at, (ranks->count - 1 - at) * sizeof *ranks->items);
    ranks->items[at] = AS_ITEM(rank);
}

const char *ranks_ranges(const struct list *ranks)
{
    struct list parts = {0};

    for (size_t at = 0; at < ranks->count; at++) {
        int first = AS_NUMBER(ranks->items[at]), last = first;

        for (; at + 1 < ranks->count && AS_NUMBER(ranks->items[at + 1]) == last + 1; at++)
            last++;
        list_add(&parts, last == first ? format("%d", first) : format("%d-%d", first, last));
    }
    return text_join(&parts, ", ");
}

const char *ranks_text(const struct list *ranks)
{
    return ranks->count ? format("rank%s %s", ranks->count > 1 ? "s" : "", ranks_ranges(ranks)) : NULL;
}
