#include "scan/nodes.h"

#include "core/pool.h"

enum {
    STRETCH = 512, /* bytes */
    FEWEST_ANSWERS = 256,
    NODES_FOR_EACH_ANSWER = 4,
};

static void swap(struct lt_block *a, struct lt_block *b)
{
    struct lt_block kept = *a;

    *a = *b;
    *b = kept;
}

/* Quicksort, since qsort() allocates. It recurses only into the smaller part. */
void lt_nodes_sort(struct lt_block *items, size_t count)
{
    while (count > 1) {
        uint64_t pivot = items[lt_mix(count, items->address) % (count - 1)].address;
        size_t low = 0, high = count - 1;

        for (;; swap(&items[low++], &items[high--])) {
            while (items[low].address < pivot)
                low++;
            while (items[high].address > pivot)
                high--;
            if (low >= high)
                break;
        }
        high++;
        if (high < count - high) {
            lt_nodes_sort(items, high);
            items += high;
            count -= high;
        } else {
            lt_nodes_sort(items + high, count - high);
            count = high;
        }
    }
}

/* Without a branch on the comparison, which the processor would guess wrong half the time. */
size_t lt_nodes_after(const struct lt_nodes *nodes, uintptr_t address)
{
    size_t low = 0, left = nodes->count;

    for (size_t half; (half = left / 2); left -= half)
        low += half & -(size_t)(nodes->items[low + half].address <= address);
    return low + (left && nodes->items[low].address <= address);
}

static uint32_t *answer_for(const struct lt_nodes *nodes, uintptr_t address)
{
    return &nodes->answers[address / STRETCH & nodes->answer_mask];
}

size_t lt_nodes_after_quickly(struct lt_nodes *nodes, uintptr_t address)
{
    uint32_t *answer = answer_for(nodes, address);
    const struct lt_block *items = nodes->items;
    size_t after = *answer;

    while (after < nodes->count && address - items[after].address < STRETCH)
        after++;
    while (after && items[after - 1].address - address - 1 < STRETCH)
        after--;
    if ((after && items[after - 1].address > address) ||
        (after < nodes->count && items[after].address <= address))
        after = lt_nodes_after(nodes, address);
    return *answer = (uint32_t)after;
}

static bool holds_a_block(const struct lt_nodes *nodes, struct lt_range range)
{
    size_t after = lt_nodes_after(nodes, range.end - 1);

    return after > 0 &&
           nodes->items[after - 1].address + (uint64_t)nodes->items[after - 1].size > range.start;
}

bool lt_nodes_collect(struct lt_nodes *nodes)
{
    size_t blocks = lt_blocks_count(), mappings = 0, answers = FEWEST_ANSWERS;
    struct lt_mapping *mapping;

    for (uintptr_t at = 0; (mapping = lt_mapping_from(at)); at = mapping->range.end)
        mappings++;
    nodes->items = lt_alloc((blocks + mappings + 1) * sizeof *nodes->items);
    nodes->mappings = lt_alloc((mappings + 1) * sizeof(void *));
    while (answers < blocks / NODES_FOR_EACH_ANSWER)
        answers *= 2;
    nodes->answers = lt_alloc(answers * sizeof *nodes->answers);
    nodes->answer_mask = answers - 1;
    if (!nodes->items || !nodes->mappings || !nodes->answers)
        return false;
    lt_blocks_move(nodes->items);
    lt_nodes_sort(nodes->items, nodes->count = blocks);

    mappings = 0;
    for (uintptr_t at = 0; (mapping = lt_mapping_from(at)); at = mapping->range.end) {
        /* One that holds heap blocks is an allocator's, and its freed space must not count as roots. */
        if (mapping->anonymous && !holds_a_block(nodes, mapping->range)) {
            nodes->items[blocks + mappings] = (struct lt_block){
                mapping->range.start, mapping->range.end - mapping->range.start, LT_NODE_MAPPING | mappings};
            nodes->mappings[mappings++] = mapping;
        } else if (mapping->anonymous && mapping->handle.record) {
            mapping->handle.record->flags |= LT_INDIRECT;
        }
    }
    if (mappings)
        lt_nodes_sort(nodes->items, nodes->count = blocks + mappings);
    for (size_t i = 0; i < nodes->count; i++)
        *answer_for(nodes, nodes->items[i].address) = (uint32_t)i;
    return true;
}
