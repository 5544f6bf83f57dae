/* The quick way to a stack that has been seen before: a walk that only notes where the return addresses lie,
 * and a hash of what lies there. It takes plain frames on the thread's own stack, and leaves all else to
 * lt_walk(). Each function starts at a frame that keeps a frame pointer, and counts places in words from it.
 */
#pragma once

#include "core/guard.h"

enum {
    LT_PLACE_GROUP = 4,
    LT_MAX_PLACES = LT_MAX_FRAMES + 3 * LT_PLACE_GROUP /* our own frames do not count against the limit */
};

/* The places of a stack's return addresses, in whole groups. Then two for each frame whose size may vary:
 * where its frame pointer is saved, and what that points to. */
struct lt_outline {
    uint8_t returns, count;
    uint16_t farthest;
    uint16_t places[];
};

union lt_outline_room {
    struct lt_outline outline;
    uint16_t room[2 + 3 * LT_MAX_PLACES];
};

static inline size_t lt_outline_size(const struct lt_outline *outline)
{
    return sizeof *outline + outline->count * sizeof *outline->places;
}

/* Covers at least what a trace would, or returns false. */
bool lt_outline_draw(const uintptr_t *frame, struct lt_outline *outline);
/* A hash of the stack's depth and its first few frames. */
uint64_t lt_digest_of_top(const uintptr_t *frame);
/* Call when code has been unloaded, with lt_lock(). */
void lt_digest_forget(void);

/* Counts the times that what is known about return addresses has been thrown away. */
extern atomic_uint lt_digest_era;

/* Arbitrary odd numbers. Two stacks have the same sum of products with a chance of about one in 2^60. */
extern const uint64_t lt_digest_weights[LT_MAX_PLACES];

/* The outline may be another stack's. No load here waits for another, which is what makes it quick. Returns
 * zero if the outline cannot be this stack's. */
__attribute__((always_inline)) static inline uint64_t lt_digest(const uintptr_t *frame,
                                                                const struct lt_outline *outline)
{
    const uint16_t *places = outline->places;
    const uint64_t *weights = lt_digest_weights;
    uint64_t sum = (uint64_t)lt_self.lane << 1;
    size_t at = 0;

    if ((uintptr_t)(frame + outline->farthest) >= lt_self.stack.end)
        return 0;
    for (; at < outline->returns; at += LT_PLACE_GROUP)
        sum += frame[places[at]] * weights[at] + frame[places[at + 1]] * weights[at + 1] +
               frame[places[at + 2]] * weights[at + 2] + frame[places[at + 3]] * weights[at + 3];
    for (; at < outline->count; at += 2)
        if (frame[places[at]] != (uintptr_t)(frame + places[at + 1]))
            return 0;
    return sum | 1;
}
