#include "scan/nodes.h"

#include "core/pool.h"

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

size_t lt_nodes_after(const struct lt_nodes *nodes, uintptr_t address)
{
    size_t low = 0, high = nodes->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (nodes->items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool holds_a_block(const struct lt_nodes *nodes, struct lt_range range)
{
    size_t after = lt_nodes_after(nodes, range.end - 1);

    return after > 0 &&
           nodes->items[after - 1].address + (uint64_t)nodes->items[after - 1].size > range.start;
}

bool lt_nodes_collect(struct lt_nodes *nodes)
{
    size_t blocks = lt_blocks_count(), mappings = 0;
    struct lt_mapping *mapping;

    for (uintptr_t at = 0; (mapping = lt_mapping_from(at)); at = mapping->range.end)
        mappings++;
    nodes->items = lt_alloc((blocks + mappings + 1) * sizeof *nodes->items);
    nodes->mappings = lt_alloc((mappings + 1) * sizeof(void *));
    if (!nodes->items || !nodes->mappings)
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
    return true;
}
