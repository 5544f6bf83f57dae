#include "stack/tree.h"

#include "core/ledger.h"

enum {
    PLAIN_STACKS = 256, /* a process with no more than these never touches the table's pages */
    TRUNKS = 4096,
};

/* For a hash of some outer frames, the stack that has the innermost of them as its own. New stacks resemble
 * recent ones, so a table that forgets shares nearly as much as one that does not. */
static struct trunk {
    uint64_t hash;
    lt_ref stack;
} trunks[TRUNKS];
static size_t stored;
static uint64_t forks;

lt_ref lt_tree_add(const uint64_t *frames, unsigned count)
{
    static uint64_t hashes[LT_MAX_DEEP_FRAMES + 1], words[LT_MAX_DEEP_FRAMES];
    size_t shared = (size_t)count - 1;

    if (!count || stored++ < PLAIN_STACKS)
        return lt_ledger_append_array(LT_STACK, frames, count * sizeof *frames);
    hashes[0] = forks + 1;
    for (unsigned outer = 1; outer <= count; outer++)
        hashes[outer] = lt_mix(hashes[outer - 1], frames[count - outer]);
    while (shared && trunks[hashes[shared] % TRUNKS].hash != hashes[shared])
        shared--;
    size_t own = count - shared;
    memcpy(words, frames, own * sizeof *frames);
    if (shared)
        words[own] = LT_LINK(trunks[hashes[shared] % TRUNKS].stack, shared);
    lt_ref ref = lt_ledger_append_array(LT_STACK, words, (own + (shared > 0)) * sizeof *words);
    while (ref && ++shared <= count)
        trunks[hashes[shared] % TRUNKS] = (struct trunk){hashes[shared], ref};
    return ref;
}

/* The program may have overwritten the ledger, so a link must lead on. */
static const struct lt_stack_record *trunk_of(struct lt_stack_parts parts)
{
    const struct lt_stack_record *trunk = lt_ledger_at(parts.trunk);

    return lt_stack_parts(trunk).shared < parts.shared && lt_frame_count(trunk) >= parts.shared ? trunk
                                                                                                : NULL;
}

uint64_t lt_frame_at(const struct lt_stack_record *stack, size_t at)
{
    size_t outer = lt_frame_count(stack) - at;

    while (stack && outer <= lt_stack_parts(stack).shared)
        stack = trunk_of(lt_stack_parts(stack));
    return stack ? stack->words[lt_frame_count(stack) - outer] : 0;
}

size_t lt_frames_of(const struct lt_stack_record *stack, uint64_t *frames)
{
    size_t count = lt_frame_count(stack), left = count <= LT_MAX_DEEP_FRAMES ? count : 0, done = 0;

    for (; left && stack; stack = trunk_of(lt_stack_parts(stack)))
        for (size_t end = lt_frame_count(stack), shared = lt_stack_parts(stack).shared; left > shared; left--)
            frames[done++] = stack->words[end - left];
    return done;
}

void lt_tree_after_fork(void)
{
    stored = 0;
    forks++;
}
