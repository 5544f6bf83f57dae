#include "scan/ways.h"

#include "core/ledger.h"
#include "kinds/heap/heap.h"
#include "record/handle.h"
#include "scan/holding.h"

#define FROM_ROOT UINT32_C(0x80000000)

enum {
    MAX_STEPS = 1000 /* a longer way, as along a list, is not worth the time for each of its sites */
};

struct root {
    uintptr_t word;
    uint32_t thread;
};

static const struct lt_nodes *nodes;
/* For each node: the index of the one before it plus one, FROM_ROOT with an index into `roots`, or zero. */
static uint32_t *sources;
static struct root *roots;
static size_t root_count, root_capacity;
static uint32_t current_thread, current_node;

bool lt_ways_begin(const struct lt_nodes *all)
{
    nodes = all;
    sources = lt_alloc(nodes->count * sizeof *sources);
    return sources != NULL;
}

void lt_ways_leave_thread(uint32_t thread)
{
    current_thread = thread;
    current_node = 0;
}

void lt_ways_leave_node(size_t node)
{
    current_node = (uint32_t)node + 1;
}

/* A thread's words share one entry. */
void lt_ways_reach(size_t node, uintptr_t word)
{
    const struct root *last = root_count ? &roots[root_count - 1] : NULL;
    struct root *larger;

    if (current_node) {
        sources[node] = current_node;
    } else if (last && current_thread && last->thread == current_thread) {
        sources[node] = FROM_ROOT | (uint32_t)(root_count - 1);
    } else if ((larger = lt_grow(roots, &root_capacity, root_count + 1, sizeof *roots))) {
        roots = larger;
        roots[root_count] = (struct root){word, current_thread};
        sources[node] = FROM_ROOT | (uint32_t)root_count++;
    }
}

/* Where and in which scope it was acquired. */
static struct lt_moment origin_of(size_t node)
{
    uint32_t site = nodes->items[node].site;

    if (site & LT_NODE_MAPPING) {
        const struct lt_handle_record *record = nodes->mappings[site & ~LT_NODE_MAPPING]->handle.record;

        return record ? record->acquired : (struct lt_moment){0};
    }
    const struct lt_heap_total_record *total = lt_heap_total(site);
    return total ? (struct lt_moment){.stack = total->stack, .scope = total->scope} : (struct lt_moment){0};
}

/* What was acquired outside the scopes of a process that has some is never listed. */
void lt_ways_record(size_t node)
{
    const struct lt_moment origin = origin_of(node);
    struct lt_holding_record holding = {.stack = origin.stack, .scope = origin.scope};
    uint32_t source = sources[node];

    if (!origin.scope && lt_ledger_counts[LT_SCOPE])
        return;
    for (size_t steps = 0; source && !(source & FROM_ROOT) && steps < MAX_STEPS; steps++) {
        lt_holding_add_block(&holding, origin_of(source - 1).stack);
        source = sources[source - 1];
    }
    if (source & FROM_ROOT)
        lt_holding_finish(&holding, roots[source & ~FROM_ROOT].word, roots[source & ~FROM_ROOT].thread);
}
