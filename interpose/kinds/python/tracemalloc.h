/* The adapter runs tracemalloc in some rounds, to learn where objects came off a free list. Its tables grow
 * with the objects, and some versions leak each traceback. So meanwhile the interpreter's own small blocks
 * are not judged. Call this with the GIL. */
#pragma once

enum lt_tracemalloc_step {
    LT_TRACEMALLOC_STARTS,
    LT_TRACEMALLOC_HAS_STARTED,
    LT_TRACEMALLOC_HAS_STOPPED,
};

void lt_tracemalloc_step(enum lt_tracemalloc_step step);
