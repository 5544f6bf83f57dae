#include "record/largest.h"

enum {
    SUMS = 512,
    NEIGHBOURS = 8
};

static struct lt_holder sums[SUMS];

static uint64_t weight(const struct lt_holder *holder)
{
    if (lt_kind_has(holder->kind, LT_DEVICE_MEMORY) && holder->bytes)
        return holder->bytes;
    return holder->kind == LT_HEAP || holder->kind == LT_MAPPING ? holder->bytes : holder->count;
}

/* When the probed slots are full, a new holder replaces the smallest of them. */
void lt_largest_add(struct lt_holder holder)
{
    struct lt_holder *smallest = NULL;
    size_t home = lt_mix(lt_mix(holder.kind, holder.stack), holder.scope);

    for (size_t i = 0; i < NEIGHBOURS; i++) {
        struct lt_holder *sum = &sums[(home + i) % SUMS];

        if (sum->count && sum->kind == holder.kind && sum->stack == holder.stack &&
            sum->scope == holder.scope) {
            sum->count += holder.count;
            sum->bytes += holder.bytes;
            return;
        }
        if (!smallest || weight(sum) < weight(smallest))
            smallest = sum;
    }
    if (weight(smallest) <= weight(&holder))
        *smallest = holder;
}

void lt_largest_take(struct lt_holder *largest, size_t count)
{
    for (; count-- > 0; largest++) {
        struct lt_holder *best = sums;

        for (struct lt_holder *sum = sums; sum < sums + SUMS; sum++)
            best = weight(sum) > weight(best) ? sum : best;
        *largest = *best;
        *best = (struct lt_holder){0};
    }
    memset(sums, 0, sizeof sums);
}
