#include "scan/nodes.h"

#include "core/pool.h"
#include "kinds/heap/sort.h"

enum {
    RUN_GAP = 16 << 20,   /* bytes between two nodes that part their runs */
    NODES_IN_STRETCH = 2, /* on average */
};

size_t lt_nodes_after(const struct lt_nodes *nodes, uintptr_t address)
{
    size_t run_after = lt_blocks_after(nodes->run_starts, 0, nodes->run_count, address);

    if (!run_after)
        return 0;
    const struct lt_node_run *run = &nodes->runs[run_after - 1];
    size_t stretch = (address - nodes->run_starts[run_after - 1].address) >> run->shift;
    if (stretch >= run->stretches)
        return run->firsts[run->stretches];
    return lt_blocks_after(nodes->items, run->firsts[stretch], run->firsts[stretch + 1], address);
}

static size_t end_of_run(const struct lt_nodes *nodes, size_t at)
{
    while (++at < nodes->count && (uint64_t)nodes->items[at].address - nodes->items[at - 1].address < RUN_GAP)
        continue;
    return at;
}

/* Returns the end of what it has used of `firsts`. */
static uint32_t *add_run(struct lt_nodes *nodes, size_t first, size_t end, uint32_t *firsts)
{
    uint64_t start = nodes->items[first].address, span = nodes->items[end - 1].address - start;
    unsigned shift = 0;
    size_t stretch = 0;

    while (span >> shift > (end - first) / NODES_IN_STRETCH)
        shift++;
    for (size_t at = first; at < end; at++)
        while (stretch <= (nodes->items[at].address - start) >> shift)
            firsts[stretch++] = (uint32_t)at;
    firsts[stretch] = (uint32_t)end;
    nodes->run_starts[nodes->run_count] = nodes->items[first];
    nodes->runs[nodes->run_count++] = (struct lt_node_run){firsts, (uint32_t)stretch, shift};
    return firsts + stretch + 1;
}

bool lt_nodes_index(struct lt_nodes *nodes)
{
    size_t runs = 1;

    for (size_t at = 0; at < nodes->count; at = end_of_run(nodes, at))
        runs++;
    uint32_t *firsts = lt_alloc((nodes->count / NODES_IN_STRETCH + 2 * runs) * sizeof *firsts);
    nodes->run_starts = lt_alloc(runs * sizeof *nodes->run_starts);
    nodes->runs = lt_alloc(runs * sizeof *nodes->runs);
    if (!firsts || !nodes->run_starts || !nodes->runs)
        return false;
    for (size_t at = 0, end; at < nodes->count; at = end)
        firsts = add_run(nodes, at, end = end_of_run(nodes, at), firsts);
    return true;
}

static bool holds_a_block(const struct lt_nodes *nodes, struct lt_range range)
{
    size_t after = lt_blocks_after(nodes->items, 0, nodes->count, range.end - 1);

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
    nodes->count = blocks;

    mappings = 0;
    for (uintptr_t at = 0; (mapping = lt_mapping_from(at)); at = mapping->range.end) {
        /* One that holds heap blocks is an allocator's, and its freed space must not count as roots. */
        if (mapping->anonymous && !holds_a_block(nodes, mapping->range)) {
            nodes->mappings[mappings++] = mapping;
        } else if (mapping->anonymous && mapping->handle.record) {
            mapping->handle.record->flags |= LT_INDIRECT;
        }
    }
    for (nodes->count += mappings; mappings-- > 0;) {
        struct lt_range range = nodes->mappings[mappings]->range;
        size_t before = lt_blocks_after(nodes->items, 0, blocks, range.start);

        memmove(nodes->items + before + mappings + 1, nodes->items + before,
                (blocks - before) * sizeof *nodes->items);
        nodes->items[before + mappings] =
            (struct lt_block){range.start, range.end - range.start, LT_NODE_MAPPING | mappings};
        blocks = before;
    }
    return lt_nodes_index(nodes);
}
