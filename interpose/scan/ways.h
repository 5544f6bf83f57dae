/* Remembers by which pointer the exit scan first reached each node, so that a report can say who holds it. */
#pragma once

#include "scan/nodes.h"

bool lt_ways_begin(const struct lt_nodes *nodes);
/* The words that are read from now on are a thread's roots, or with zero any other roots; or a node's. */
void lt_ways_leave_thread(uint32_t thread);
void lt_ways_leave_node(size_t node);
/* The pointer at `word` is the first to reach the node. */
void lt_ways_reach(size_t node, uintptr_t word);
/* Writes the way to a node into the ledger, if that begins at a global or a thread. */
void lt_ways_record(size_t node);
