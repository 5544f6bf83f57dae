/* The live blocks that Python's own allocator has handed out during the rounds of one test. The hooks are in
 * place only while a test is being repeated. */
#pragma once

#include "record/tracker.h"

struct lt_python_block {
    uintptr_t address; /* zero in an unused slot */
    uint64_t size : 47;
    uint64_t may_be_object : 1;
    uint64_t is_owned : 1; /* at the latest census, it was an object or belonged to one */
    uint64_t round : 15;
    uint32_t sequence; /* rises with each allocation */
    lt_ref stack;      /* zero in a round without stacks */
};

/* These run with the GIL, outside the guard. */

/* New blocks belong to this round, or with zero to none. Returns false if the interpreter has no way to hook
 * its allocator. */
bool lt_python_blocks_follow(unsigned round, bool with_stacks);
/* Forgets all blocks, and takes the hooks away. */
void lt_python_blocks_stop(void);

/* Meanwhile no block is freed. It is taken inside the guard, after lt_lock(). */
void lt_python_blocks_lock(void);
void lt_python_blocks_unlock(void);
/* These need that lock. The first gives the table's slots. */
struct lt_python_block *lt_python_blocks(size_t *slots, size_t *used);

/* An object may begin a few words into its block. */
struct lt_python_block *lt_python_block_of(uintptr_t object);
/* The latest round has taken it off one of the interpreter's free lists, for a new object. */
void lt_python_block_reused(struct lt_python_block *block, lt_ref stack);

void lt_python_blocks_after_fork(void);
