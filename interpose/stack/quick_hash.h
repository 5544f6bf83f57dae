/* The quick way to a stack that has been seen before: a walk that only notes where the return addresses lie,
 * and a hash of what lies there. It takes plain frames on the thread's own stack, and leaves all else to
 * lt_walk(). Each function starts at a frame that keeps a frame pointer, and counts offsets in words from it.
 */
#pragma once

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
    uint8_t returns, count;
    uint16_t farthest;
    uint16_t offsets[];
};

union lt_stack_layout_buffer {
    struct lt_stack_layout layout;
    uint16_t room[2 + 3 * LT_MAX_OFFSETS];
};

static inline size_t lt_stack_layout_size(const struct lt_stack_layout *layout)
{
    return sizeof *layout + layout->count * sizeof *layout->offsets;
}

/* Covers at least what a trace would, or returns false. */
bool lt_stack_layout_find(const uintptr_t *frame, struct lt_stack_layout *layout);
/* A hash of the stack's depth and its first few frames. */
uint64_t lt_quick_hash_top(const uintptr_t *frame);
/* A hash of the frames up to the one that holds `evaluator`, which runs the innermost Python frame. Of each
 * run of the interpreter's frames only the first few count, and a long run ends the walk, so that recursion
 * in the parser or the collector makes no new stacks. Zero if lt_walk() is needed. */
uint64_t lt_quick_hash_near_interpreter(const uintptr_t *frame, struct lt_range interpreter,
                                        uintptr_t evaluator);
/* Call when code has been unloaded, with lt_lock(). */
void lt_quick_hash_forget(void);

/* Counts the times that what is known about return addresses has been thrown away. */
extern atomic_uint lt_quick_hash_generation;

/* Arbitrary odd numbers. Two stacks have the same sum of products with a chance of about one in 2^60. */
extern const uint64_t lt_quick_hash_weights[LT_MAX_OFFSETS];

/* The layout may be another stack's. No load here waits for another, which is what makes it quick. Returns
 * zero if the layout cannot be this stack's. */
__attribute__((always_inline)) static inline uint64_t lt_quick_hash(const uintptr_t *frame,
                                                                    const struct lt_stack_layout *layout)
{
    const uint16_t *offsets = layout->offsets;
    const uint64_t *weights = lt_quick_hash_weights;
    uint64_t sum = (uint64_t)lt_self.lane << 1;
    size_t at = 0;

    if ((uintptr_t)(frame + layout->farthest) >= lt_self.stack.end)
        return 0;
    for (; at < layout->returns; at += LT_OFFSET_GROUP)
        sum += frame[offsets[at]] * weights[at] + frame[offsets[at + 1]] * weights[at + 1] +
               frame[offsets[at + 2]] * weights[at + 2] + frame[offsets[at + 3]] * weights[at + 3];
    for (; at < layout->count; at += 2)
        if (frame[offsets[at]] != (uintptr_t)(frame + offsets[at + 1]))
            return 0;
    return sum | 1;
}
