/* A function that ends by jumping to another leaves no frame. DWARF's call sites tell where that happened. */
#ifndef TAIL_CALLS_H
#define TAIL_CALLS_H

#include "symbols/binary.h"

enum {
    MAX_TAIL_CALLS = 4
};

/* What the stack shows next, inward of a call. */
struct callee {
    uint64_t address; /* if it is in the same binary; else zero */
    const char *name; /* may be NULL */
};

/* Finds the jumps that led from the call that returns to `return_address` to the callee. Gives an address
 * inside each, outermost first, and returns their number: zero if there were none or the way is not certain.
 */
size_t find_tail_calls(struct binary *binary, uint64_t return_address, struct callee callee,
                       uint64_t jumps[MAX_TAIL_CALLS]);

#endif
