/* A function that ends by jumping to another leaves no frame. DWARF's call sites tell where that happened. */
#pragma once

#include "symbols/binary.h"

enum {
    MAX_TAIL_CALLS = 4
};

/* What the stack shows next, inward of a call. */
struct callee {
    uint64_t address; /* if it is in the same binary; else zero */
    const char *name; /* may be NULL */
};

struct tail_calls {
    uint64_t jumps[MAX_TAIL_CALLS]; /* an address inside each, outermost first */
    size_t count;
    bool certain; /* if not, there may have been some that are not listed */
};

/* Finds the jumps that led to the callee from the call that returns to `return_address`. */
struct tail_calls tail_calls_find(struct binary *binary, uint64_t return_address, struct callee callee);
