/* The quick way to a stack that has been seen before: a walk that only notes where the return addresses lie,
 * and a hash of what lies there. It takes plain frames on the thread's own stack, and leaves all else to
 * lt_walk(). Each function starts at a frame that keeps a frame pointer, and counts offsets in words from it.
 */
#pragma once

#include <stddef.h>

#include "core/guard.h"

enum {
    LT_INTERPRETER_FRAMES = 4,
    LT_INTERPRETER_REACH = 12,
    LT_OFFSET_GROUP = 4,
    LT_MAX_OFFSETS = LT_MAX_FRAMES + 3 * LT_OFFSET_GROUP /* our own frames do not count against the limit */
};

/* The offsets of a stack's return addresses, in whole groups. Then two for each frame whose size may vary:
 * where its frame pointer is saved, and what that points to. */
struct lt_stack_layout {
    uint64_t hash; /* of the rest; never zero */
    uint8_t returns, count;
    uint16_t farthest;
    uint16_t offsets[];
};

union lt_stack_layout_buffer {
    struct lt_stack_layout layout;
    uint16_t room[8 + 3 * LT_MAX_OFFSETS];
};

static inline size_t lt_stack_layout_size(const struct lt_stack_layout *layout)
{
    return offsetof(struct lt_stack_layout, offsets) + layout->count * sizeof *layout->offsets;
}

/* Covers at least what a trace would, or returns false. */
bool lt_stack_layout_find(const uintptr_t *frame, struct lt_stack_layout *layout);
/* A hash of the stack's depth and its first frame. */
static inline uint64_t lt_quick_hash_caller(const uintptr_t *frame)
{
    return ((uintptr_t)frame + (frame[1] << 16)) * UINT64_C(0x9e3779b97f4a7c15);
}

/* The same with a few more frames. */
uint64_t lt_quick_hash_top(const uintptr_t *frame);
/* A hash of the frames up to the one that holds `evaluator`, which runs the innermost Python frame. Of each
 * run of the interpreter's frames only the first few count, and a long run ends the walk, so that recursion
 * in the parser or the collector makes no new stacks. Zero if lt_walk() is needed. */
uint64_t lt_quick_hash_near_interpreter(const uintptr_t *frame, struct lt_range interpreter,
                                        uintptr_t evaluator);
/* Call when code has been unloaded, with lt_lock(). */
void lt_quick_hash_forget(void);

/* Arbitrary odd numbers, whose powers weigh the words. Two stacks have the same sum with a chance of about
 * one in 2^60. */
extern const uint64_t lt_quick_hash_weights[LT_OFFSET_GROUP];

/* The layout may be another stack's. No load here waits for another, which is what makes it quick. Returns
 * zero if the layout cannot be this stack's. */
LT_INLINE uint64_t lt_quick_hash(const uintptr_t *frame, const struct lt_stack_layout *layout)
{
    const uint16_t *offsets = layout->offsets;
    const uint64_t *weights = lt_quick_hash_weights;
    /* The lane goes above the bits of an address, or it could make up for the distance between two calls. */
    uint64_t a = layout->hash, b = (uint64_t)lt_self.lane << 48, c = 0, d = 0;
    size_t at = 0;

    if (LT_UNLIKELY((uintptr_t)(frame + layout->farthest) >= lt_self.stack.end))
        return 0;
    do {
        a = (a + frame[offsets[at]]) * weights[0];
        b = (b + frame[offsets[at + 1]]) * weights[1];
        c = (c + frame[offsets[at + 2]]) * weights[2];
        d = (d + frame[offsets[at + 3]]) * weights[3];
    } while ((at += LT_OFFSET_GROUP) < layout->returns);
    for (; at < layout->count; at += 2)
        if (frame[offsets[at]] != (uintptr_t)(frame + offsets[at + 1]))
            return 0;
    return (a + b + c + d) | UINT64_C(1) << 63;
}
