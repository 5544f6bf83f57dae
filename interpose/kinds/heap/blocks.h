/* The table of live heap blocks. It is private memory, which fork copies for free. */
#pragma once

#include "format/format.h"
#include "os/os.h"

enum {
    LT_SITE_BITS = 26
};

struct __attribute__((packed, aligned(8))) lt_block {
    uint64_t address : 48, size : 48;
    uint32_t site;
};

/* Who freed a block. */
struct lt_freeing {
    lt_ref stack, scope;
    bool by_realloc;
};

/* The direct table needs glibc's allocator, and every free to be seen: an insert there would not notice a
 * stale record of the same address in a shard. So a missed free turns it off. */
void lt_direct_enable(void);
void lt_direct_disable(void);

/* Returns the stale record at the same address, if an earlier free was missed. Otherwise the result is all
 * zero. */
struct lt_block lt_block_insert(struct lt_block block);
bool lt_block_remove(uintptr_t address, struct lt_block *removed, struct lt_freeing freeing);
bool lt_block_find(uintptr_t address, struct lt_block *block);
/* Looks among the blocks that were removed last. */
bool lt_block_find_freed(uintptr_t address, struct lt_block *block, struct lt_freeing *freeing);
/* Finds the live block that the address lies in, by reading the whole table. */
bool lt_block_find_around(uintptr_t address, struct lt_block *block);
void lt_blocks_forget_freed(void);

/* For fork and the scan. */
void lt_blocks_lock(void);
void lt_blocks_unlock(void);
/* These need lt_blocks_lock(). */
size_t lt_blocks_count(void);
/* Sorts by address. It empties the table as it goes, so that the blocks are never in memory twice. */
void lt_blocks_move(struct lt_block *out);
