/* The pieces of memory that the scan judges, in address order. */
#pragma once

#include "kinds/heap/blocks.h"
#include "kinds/mapping/mappings.h"

/* A node's `site` with this bit is an index into `mappings`. */
#define LT_NODE_MAPPING UINT32_C(0x80000000)

/* Nodes with no wide gap between them. Their addresses are cut into equal stretches, so that a search begins
 * close to its end. */
struct lt_node_run {
    const uint32_t *firsts; /* the first node from each stretch on, and then the run's end */
    uint32_t stretches, shift;
};

struct lt_nodes {
    struct lt_block *items;
    size_t count;
    struct lt_mapping **mappings;
    struct lt_block *run_starts; /* each run's first node */
    struct lt_node_run *runs;
    size_t run_count;
};

/* Needs lt_lock() and lt_blocks_lock(). The memory is left for the process's end to release. */
bool lt_nodes_collect(struct lt_nodes *nodes);
/* The last step of that, which makes the runs. */
bool lt_nodes_index(struct lt_nodes *nodes);
/* The index of the first node that starts after the address. */
size_t lt_nodes_after(const struct lt_nodes *nodes, uintptr_t address);
