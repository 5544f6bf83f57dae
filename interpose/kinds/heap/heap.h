/* Charges heap blocks to sites: one for each stack, scope and owner, with its totals in the ledger.
 * Everything here runs inside lt_enter_quickly(). */
#pragma once

#include "kinds/heap/blocks.h"
#include "record/tracker.h"
#include "stack/stack.h"

/* False when heap blocks are not selected, or the program's allocator comes before us. */
extern bool lt_heap_tracked;
/* Whether blocks come from another allocator than glibc's. */
extern bool lt_heap_foreign;

void lt_heap_allocated(void *address, size_t size, const char *call, struct lt_stack *stack);
/* Call before the real release. Returns false for a block that is not in the table. */
bool lt_heap_freeing(void *address, struct lt_block *block, const struct lt_stack *stack, bool by_realloc);
/* The same for the common case of free(). Where this returns false, ask the other. */
bool lt_heap_freeing_small(void *address, lt_ref stack);
/* Undoes lt_heap_freeing(), when realloc fails. */
void lt_heap_restore(struct lt_block block);

/* NULL for a block that this process does not answer for: the loader's, leaktrail's own, or one inherited
 * through fork. */
struct lt_heap_total_record *lt_heap_total(uint32_t site);

/* Makes a site with the same stack, scope and owner, which no allocation is charged to. Zero on failure.
 * Needs lt_lock(). */
uint32_t lt_heap_site_like(const struct lt_heap_total_record *model);

extern const struct lt_tracker lt_heap_tracker;
