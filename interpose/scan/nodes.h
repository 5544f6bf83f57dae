/* The pieces of memory that the scan judges, in address order. */
#pragma once

#include "kinds/heap/blocks.h"
#include "kinds/mapping/mappings.h"

/* A node's `site` with this bit is an index into `mappings`. */
#define LT_NODE_MAPPING UINT32_C(0x80000000)

struct lt_nodes {
    struct lt_block *items;
    size_t count;
    struct lt_mapping **mappings;
    uint32_t *answers; /* the last one for each stretch of addresses */
    size_t answer_mask;
};

/* Needs lt_lock() and lt_blocks_lock(). The memory is left for the process's end to release. */
bool lt_nodes_collect(struct lt_nodes *nodes);
/* Sorts by address. */
void lt_nodes_sort(struct lt_block *items, size_t count);
/* The index of the first node that starts after the address. */
size_t lt_nodes_after(const struct lt_nodes *nodes, uintptr_t address);
/* The same for collected nodes, with fewer cache misses. */
size_t lt_nodes_after_quickly(struct lt_nodes *nodes, uintptr_t address);
