/* Captures the calling thread's stack, and stores each distinct one once. */
#ifndef LT_STACK_H
#define LT_STACK_H

#include "format.h"

struct lt_heap_site;

struct lt_stack {
    lt_ref ref;
    uintptr_t caller;                       /* where the hooked function was called from */
    struct lt_heap_site *_Atomic heap_site; /* the one last used; belongs to track/heap.c */
};

/* Native frames only. NULL if recording has stopped. */
struct lt_stack *lt_stack_native(void);
/* With Python frames in place of the interpreter's. */
lt_ref lt_stack_merged(void);

void lt_stacks_after_fork(void);

#endif
