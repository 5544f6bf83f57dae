/* The table of live heap blocks. It is private memory, which fork copies for free. */
#ifndef LT_BLOCKS_H
#define LT_BLOCKS_H

#include "core/sys.h"

struct __attribute__((packed, aligned(8))) lt_block {
    uint64_t address : 48, size : 48;
    uint32_t site;
};

/* Returns true, and the record that it displaced, if the address was already there. */
bool lt_block_insert(struct lt_block block, struct lt_block *displaced);
bool lt_block_remove(uintptr_t address, struct lt_block *removed);

/* For fork and the scan. */
void lt_blocks_lock(void);
void lt_blocks_unlock(void);
/* These need lt_blocks_lock(). */
size_t lt_blocks_count(void);
void lt_blocks_copy(struct lt_block *out);

#endif
