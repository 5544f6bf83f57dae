/* The reachability scan at exit: a conservative mark over heap blocks and anonymous mappings. */
#pragma once

#include "core/maps.h"
#include "record/tracker.h"

typedef void lt_root_marker(const struct lt_maps *maps);

/* Call with the other threads stopped and lt_lock() held. Writes its results into the ledger's records. */
bool lt_scan(lt_root_marker *mark_roots);

/* For after that. */
extern const struct lt_reached lt_reached;

/* For `mark_roots`: */

/* Marks whatever the words in this range point to. */
void lt_mark_from(const void *start, size_t size);
/* The same for glibc's globals, where the allocator keeps pointers to chunk headers. */
void lt_mark_from_allocator(const void *start, size_t size);
/* Whether the address lies in a heap block or an anonymous mapping. */
bool lt_is_scanned_memory(uintptr_t address);

/* Marks from globals, stacks, registers and thread-locals. */
void lt_mark_roots(const struct lt_maps *maps);
