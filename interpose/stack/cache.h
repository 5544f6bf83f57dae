/* Recognises a stack without walking it.
 *
 * A path is a stack that has been seen, with its outline. The depth and the top frames choose the path that
 * was last seen there, and the stack is hashed through that path's outline. Each return address says where
 * the next one lies, so if the hash is that of a path with the same outline, this stack is that path. */
#pragma once

#include "stack/stack.h"

/* `walk` gives the stack where there is no path yet. Each lane of threads gets a copy of its own. */
struct lt_stack *lt_path_stack(const uintptr_t *frame, struct lt_stack *(*walk)(void));
void lt_paths_after_fork(void);
