/* Recognises a stack without walking it.
 *
 * A stack's layout is the offsets at which its return addresses lie. The depth and the top frames choose the
 * layout that was last seen there, and that layout is hashed with the words at its offsets. Each return
 * address decides where the next one lies, so if the hash is a known stack's, this is that stack. */
#pragma once

#include "core/index.h"
#include "os/arch.h"
#include "stack/quick_hash.h"

enum {
    LT_GUESS_BITS = 12
};

struct lt_stack;

typedef const struct lt_stack_layout *_Atomic lt_guess;

/* The first guess goes by the depth and the caller. Where that has been wrong, it is `lt_ambiguous`, and the
 * second goes by more frames. */
extern struct lt_guesses {
    lt_guess first[1 << LT_GUESS_BITS], second[2 << LT_GUESS_BITS];
} lt_guesses[LT_LANES];
extern const struct lt_stack_layout lt_ambiguous;
extern struct lt_index lt_stacks_by_hash;

static inline lt_guess *lt_first_guess(const uintptr_t *frame)
{
    return &lt_guesses[lt_self.lane].first[lt_quick_hash_caller(frame) >> (64 - LT_GUESS_BITS)];
}

static inline lt_guess *lt_second_guess(const uintptr_t *frame)
{
    return &lt_guesses[lt_self.lane].second[lt_quick_hash_top(frame) >> (63 - LT_GUESS_BITS)];
}

/* NULL if the stack is new, or the guess is wrong. */
LT_INLINE struct lt_stack *lt_stack_guess(const uintptr_t *frame)
{
    if (!LT_QUICK_WALK || LT_UNLIKELY(!lt_within(lt_self.stack, (uintptr_t)(frame + 2))))
        return NULL;
    const struct lt_stack_layout *layout = atomic_load_explicit(lt_first_guess(frame), memory_order_acquire);

    if (layout == &lt_ambiguous)
        layout = atomic_load_explicit(lt_second_guess(frame), memory_order_acquire);
    uint64_t hash = LT_UNLIKELY(!layout) ? 0 : lt_quick_hash(frame, layout);
    return LT_UNLIKELY(!hash) ? NULL : (struct lt_stack *)lt_index_get(&lt_stacks_by_hash, hash);
}

/* For when lt_stack_guess() has failed. `walk` gives the stack if it is new to this lane of threads. */
struct lt_stack *lt_stack_search(const uintptr_t *frame, struct lt_stack *(*walk)(void));
