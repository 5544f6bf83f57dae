/* Captures the calling thread's stack, and stores each distinct one once. */
#pragma once

#include <stdatomic.h>
#include <ucontext.h>

#include "core/guard.h"
#include "core/libraries.h"

enum {
    /* From this size on, a heap block's site has its Python frames. */
    LT_LARGE_BLOCK = 1024 * 1024
};

struct lt_heap_site;

/* Whether a stack of LT_MAX_FRAMES may have ended before it got from a watched library to the test. */
enum lt_cut {
    LT_NOT_CUT,
    LT_CUT_IF_TRACKED, /* it shows no such library, which matters only inside a tracked call */
    LT_CUT_IN_LIBRARY,
};

struct lt_stack {
    lt_ref ref;
    atomic_bool has_native;                 /* a record gives its native form */
    uint8_t cut;                            /* an lt_cut */
    _Atomic uint8_t reach;                  /* belongs to context.c */
    bool has_older_sites;                   /* belongs to kinds/heap/heap.c */
    _Atomic uint32_t bytes_cleared;         /* belongs to hooks/heap.c */
    uintptr_t caller;                       /* where the hooked function was called from */
    struct lt_heap_site *_Atomic heap_site; /* the one last used; belongs to kinds/heap/heap.c */
};

/* `frame` is the frame pointer of one of our functions that is still running. */
struct lt_stack *lt_stack_from(const uintptr_t *frame);

/* Native frames only. NULL if recording has stopped. */
LT_INLINE struct lt_stack *lt_stack_native(void)
{
    struct lt_stack *stack = lt_stack_from(__builtin_frame_address(0));

    __asm__ volatile("" : "+r"(stack)); /* a tail call would give up the frame */
    return stack;
}
/* With Python frames in place of the interpreter's. */
struct lt_stack *lt_stack_with_python(void);

/* From where a signal arrived; with NULL, from here. */
struct lt_stack *lt_stack_interrupted(const ucontext_t *context, bool with_python);

/* For a block that is never judged. */
extern struct lt_stack lt_no_stack;
/* Whether the small blocks that Python's interpreter allocates get that. */
extern atomic_bool lt_spares_interpreter;

/* For a heap block. `frame` is as above. */
struct lt_stack *lt_stack_of_block(const uintptr_t *frame, size_t size);
/* The same for a small one, if that has been seen and is quick to tell. Otherwise NULL. It keeps errno. */
struct lt_stack *lt_stack_known_in_python(const uintptr_t *frame);
/* The stack with Python frames, for what is acquired too often to walk each time. `frame` is as above. */
struct lt_stack *lt_stack_in_python_from(const uintptr_t *frame);

LT_INLINE struct lt_stack *lt_stack_in_python(void)
{
    struct lt_stack *stack = lt_stack_in_python_from(__builtin_frame_address(0));

    __asm__ volatile("" : "+r"(stack));
    return stack;
}

/* For frames that are not the calling thread's. Returns zero if recording has stopped. */
lt_ref lt_stack_store(const uint64_t *frames, unsigned count);

/* Forgets what is known of code that has been unloaded, or that `loaded` has replaced. Returns whether there
 * was any. Needs lt_lock(). */
bool lt_stacks_prune(const struct link_map *loaded);
void lt_stacks_after_fork(void);
