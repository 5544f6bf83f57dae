/* Recognises a stack without walking it.
 *
 * The cache holds each stack that has been seen, with its layout: the offsets at which its return addresses
 * lay. The depth and the top frames choose the entry that was last seen there, and the words at that entry's
 * offsets are hashed. Each return address decides where the next one lies, so if the hash is that of an entry
 * with the same layout, this is that entry's stack. */
#pragma once

#include "stack/stack.h"

/* `walk` gives the stack when it is not in the cache. Each lane of threads gets a copy of its own. */
struct lt_stack *lt_stack_cached(const uintptr_t *frame, struct lt_stack *(*walk)(void));
void lt_stack_cache_after_fork(void);
