#include "stack/cache.h"

#include "core/pool.h"

struct lt_guesses lt_guesses[LT_LANES];
const struct lt_stack_layout lt_ambiguous;
struct lt_index lt_stacks_by_hash;

/* Never freed, since threads read them without a lock. */
static struct lt_index layouts;

static const struct lt_stack_layout *kept(const struct lt_stack_layout *found)
{
    struct lt_stack_layout *layout = (struct lt_stack_layout *)lt_index_get(&layouts, found->hash);

    if (layout)
        return layout;
    lt_lock();
    if ((layout = lt_alloc(lt_stack_layout_size(found))))
        lt_index_put(&layouts, found->hash, (uintptr_t)memcpy(layout, found, lt_stack_layout_size(found)));
    lt_unlock();
    return layout;
}

static void guess_next_time(const uintptr_t *frame, const struct lt_stack_layout *layout)
{
    lt_guess *first = lt_first_guess(frame);
    const struct lt_stack_layout *guess = atomic_load_explicit(first, memory_order_relaxed);

    if (guess == layout)
        return;
    if (guess)
        atomic_store_explicit(lt_second_guess(frame), layout, memory_order_release);
    atomic_store_explicit(first, guess ? &lt_ambiguous : layout, memory_order_release);
}

struct lt_stack *lt_stack_search(const uintptr_t *frame, struct lt_stack *(*walk)(void))
{
    union lt_stack_layout_buffer found;
    struct lt_stack *stack;
    uint64_t hash;

    if (!lt_within(lt_self.stack, (uintptr_t)(frame + 2)) || !lt_stack_layout_find(frame, &found.layout) ||
        !(hash = lt_quick_hash(frame, &found.layout)))
        return walk();
    if ((stack = (struct lt_stack *)lt_index_get(&lt_stacks_by_hash, hash))) {
        guess_next_time(frame, kept(&found.layout));
    } else if ((stack = walk())) {
        lt_lock();
        lt_index_put(&lt_stacks_by_hash, hash, (uintptr_t)stack);
        lt_unlock();
    }
    return stack;
}
