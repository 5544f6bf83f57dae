/* Charges heap blocks to sites: one for each stack, scope and owner, with its totals in the ledger.
 * Everything here runs inside lt_enter_quickly(). */
#pragma once

#include "kinds/heap/blocks.h"
#include "record/series.h"
#include "record/tracker.h"
#include "stack/stack.h"

enum {
    LT_SITE_PAGE_BITS = 12, /* totals are found by their site's number, through a table of two levels */
    LT_SITE_PAGES = 1 << (LT_SITE_BITS - LT_SITE_PAGE_BITS),
};

struct lt_site_key {
    lt_ref stack, scope, owner, allowance;
    uint32_t lane;
};

struct lt_heap_site {
    struct lt_site_key key;
    uint32_t number;
    struct lt_series_site member;
    struct lt_heap_site *earlier; /* the one that its stack used before it */
    UT_hash_handle hh;
};

extern struct lt_heap_total_record **lt_totals[LT_SITE_PAGES];
extern uint32_t lt_first_own_site;

/* False when heap blocks are not selected, or the program's allocator comes before us. */
extern bool lt_heap_tracked;
/* Whether blocks come from another allocator than glibc's. */
extern bool lt_heap_foreign;
/* Whether the options and the allocator allow hot_path.h. */
extern bool lt_heap_is_hot;

void lt_heap_allocated(void *address, size_t size, const char *call, struct lt_stack *stack);
/* Call before the real release. Returns false for a block that is not in the table. */
bool lt_heap_freeing(void *address, struct lt_block *block, const struct lt_stack *stack, bool by_realloc);
/* The same for a small block and free(). Where this returns false, ask the other. */
bool lt_heap_freeing_small(void *address, lt_ref stack);
/* Undoes lt_heap_freeing(), when realloc fails. */
void lt_heap_restore(struct lt_block block);

/* NULL for a block that this process does not answer for: the loader's, leaktrail's own, or one inherited
 * through fork. */
static inline struct lt_heap_total_record *lt_heap_total(uint32_t site)
{
    return site < lt_first_own_site ? NULL
                                    : lt_totals[site >> LT_SITE_PAGE_BITS][site % (1 << LT_SITE_PAGE_BITS)];
}

/* `sign` is 1, or UINT64_MAX for a block that goes. */
static inline void lt_heap_count(struct lt_heap_total_record *total, uint64_t size, uint64_t sign)
{
    if (lt_single_threaded()) {
        total->live.count += sign;
        total->live.bytes += sign * size;
    } else {
        __atomic_fetch_add(&total->live.count, sign, __ATOMIC_RELAXED);
        __atomic_fetch_add(&total->live.bytes, sign * size, __ATOMIC_RELAXED);
    }
}

/* Makes a site with the same stack, scope and owner, which no allocation is charged to. Zero on failure.
 * Needs lt_lock(). */
uint32_t lt_heap_site_like(const struct lt_heap_total_record *model);

extern const struct lt_tracker lt_heap_tracker;
