/* The adapter runs tracemalloc in some rounds, to learn where objects came off a free list. These keep its
 * own memory out of the heap's records: some versions leak each traceback. Call them with the GIL. */
#pragma once

enum lt_tracemalloc_step {
    LT_TRACEMALLOC_STARTS,
    LT_TRACEMALLOC_HAS_STARTED,
    LT_TRACEMALLOC_HAS_STOPPED,
};

void lt_tracemalloc_step(enum lt_tracemalloc_step step);
