#include "kinds/heap/bad_free.h"

#include <stdlib.h>

#include "core/ledger.h"
#include "kinds/heap/heap.h"

enum {
    MAX_FRUITLESS_SEARCHES = 64
};

static atomic_uintptr_t unrecorded[64];
static atomic_uint unrecorded_count, fruitless_searches;

void lt_bad_free_allow(const void *block)
{
    if (block)
        unrecorded[unrecorded_count++ % LT_COUNT(unrecorded)] = (uintptr_t)block;
}

static bool is_excused(uintptr_t address)
{
    for (size_t i = 0; i < LT_COUNT(unrecorded); i++)
        if (unrecorded[i] == address)
            return atomic_exchange(&unrecorded[i], 0) != 0;
    return false;
}

static void describe(struct lt_misuse_record *draft, struct lt_block block)
{
    const struct lt_heap_total_record *total = lt_heap_total(block.site);

    draft->offset = draft->id - block.address;
    draft->id = block.address;
    draft->bytes = block.size;
    if (total) {
        draft->acquired =
            (struct lt_moment){.stack = total->stack, .scope = total->scope, .call = total->call};
        draft->owner = total->owner;
    }
}

/* Other allocators hand out blocks through functions of their own, such as mallocx or an overridden strdup.
 */
static bool sees_every_block(void)
{
    return !lt_heap_foreign;
}

struct lt_misuse_record *lt_bad_free_check(const void *pointer, const char *call)
{
    uintptr_t address = (uintptr_t)pointer;
    bool searching = fruitless_searches < MAX_FRUITLESS_SEARCHES || address % sizeof(void *), certain = false;
    struct lt_freeing freeing;
    struct lt_block block;

    if (is_excused(address))
        return NULL;
    struct lt_misuse_record draft = lt_misuse_draft(LT_RELEASED_UNKNOWN, LT_HEAP, address, NULL, call);
    if ((searching || sees_every_block()) && lt_block_find_freed(address, &block, &freeing)) {
        describe(&draft, block);
        draft.type = LT_RELEASED_TWICE;
        draft.earlier =
            (struct lt_moment){.stack = freeing.stack,
                               .scope = freeing.scope,
                               .call = lt_ledger_constant(freeing.by_realloc ? "realloc" : "free")};
        certain = sees_every_block();
    } else if (searching && lt_block_find_around(address, &block)) {
        describe(&draft, block);
        certain = true;
    }
    if (certain) {
        lt_misuse_confirm(&draft);
        return NULL;
    }
    fruitless_searches += searching;
    return lt_misuse_suspect(&draft);
}
