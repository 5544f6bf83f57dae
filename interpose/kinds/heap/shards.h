/* The slower part of the table of heap blocks: hash tables with a lock each, for any block. The functions are
 * as those of blocks.h. */
#pragma once

#include "kinds/heap/blocks.h"

void lt_shard_lock(uintptr_t address);
void lt_shard_unlock(uintptr_t address);
/* Needs lt_shard_lock(). `displaced` gets what was there. */
void lt_shard_insert(struct lt_block block, struct lt_block *displaced);
/* The same for one of many that come from the direct table side by side, and so displace nothing. */
void lt_shard_insert_dense(struct lt_block block);

bool lt_shard_remove(uintptr_t address, struct lt_block *removed, struct lt_freeing freeing);
bool lt_shard_find(uintptr_t address, struct lt_block *block);
bool lt_shard_find_freed(uintptr_t address, struct lt_block *block, struct lt_freeing *freeing);
bool lt_shard_find_around(uintptr_t address, struct lt_block *block);
void lt_shards_forget_freed(void);

size_t lt_shards_count(void);
/* `out` has `others` blocks already, in any order. */
void lt_shards_move(struct lt_block *out, size_t others);
