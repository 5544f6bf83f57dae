/* Stacks of one frame, which need no walk. */
#pragma once

#include "stack/stack.h"

enum {
    LT_CALLER_INDEX_BITS = 12,
    LT_CALLER_REF_BITS = 28,
};

/* A return address's low bits choose its word, which has the other bits and the stack's reference. */
extern _Atomic uint64_t lt_callers[1 << LT_CALLER_INDEX_BITS];

lt_ref lt_caller_learn(uintptr_t address);

/* Zero if lt_caller_learn() must be asked. */
static inline lt_ref lt_known_stack_of_caller(uintptr_t address)
{
    uint64_t word = atomic_load_explicit(&lt_callers[address % LT_COUNT(lt_callers)], memory_order_relaxed);

    return LT_UNLIKELY(word >> LT_CALLER_REF_BITS != address >> LT_CALLER_INDEX_BITS)
               ? 0
               : (lt_ref)(word % (1 << LT_CALLER_REF_BITS));
}

/* Zero if recording has stopped, or the address is in our own code. */
static inline lt_ref lt_stack_of_caller(uintptr_t address)
{
    lt_ref known = lt_known_stack_of_caller(address);

    return known ? known : lt_caller_learn(address);
}

/* Call when code has been unloaded, and after a fork. */
void lt_callers_forget(void);
