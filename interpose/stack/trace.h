/* A native stack as an unwinder collects it. */
#pragma once

#include <ucontext.h>

#include "format/format.h"

enum {
    LT_MAX_STEPS = 512 /* hidden frames count as steps */
};

struct lt_trace {
    unsigned hidden_tag; /* a module whose frames are left out, or UINT_MAX */
    unsigned count, limit;
    bool in_signal_handler;
    uint64_t *frames;
    const ucontext_t *start; /* if not NULL, the walk begins where this signal arrived */
    uintptr_t *positions;    /* if not NULL, gets each frame's stack pointer */
};

/* Leading frames of our own are dropped, and each later run of them leaves one mark. Returns false once the
 * trace is full. */
static inline bool lt_trace_add(struct lt_trace *trace, unsigned tag, uintptr_t address, uintptr_t position)
{
    uint64_t frame = LT_FRAME(tag, LT_FRAME_VALUE(address));

    if (tag == LT_FRAME_HOOK) {
        frame = LT_FRAME(tag, 0);
        if (trace->count == 0 || trace->frames[trace->count - 1] == frame)
            return true;
    } else if (tag == trace->hidden_tag) {
        return true;
    }
    if (trace->positions)
        trace->positions[trace->count] = position;
    trace->frames[trace->count++] = frame;
    return trace->count < trace->limit;
}

/* The default: walks with rules that are read once for each return address. */
void lt_walk(struct lt_trace *trace);
/* Whether the calling thread is still inside the handler that got this context, or with NULL inside any. */
bool lt_walk_passes(const ucontext_t *context);
/* Call when code has been unloaded, with lt_lock(). */
void lt_walk_forget_rules(void);
void lt_walk_after_fork(void);

/* The reference that the default is checked against. */
bool lt_libunwind_load(void);
void lt_libunwind_walk(struct lt_trace *trace);
