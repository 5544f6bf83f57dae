/* The quick way to a stack that has been seen before: a walk that only hashes the return addresses. It takes
 * plain frames on the thread's own stack, and leaves all else to lt_walk(). */
#ifndef LT_DIGEST_H
#define LT_DIGEST_H

#include "core/index.h"

/* From digests to what the caller has stored for them. Emptied when code is unloaded. */
extern struct lt_index lt_digests;

/* Starts at a frame that keeps a frame pointer. Covers at least what a trace would, or returns zero. */
uint64_t lt_digest(const uintptr_t *frame);
/* Needs lt_lock(). */
void lt_digest_forget(void);

#endif
