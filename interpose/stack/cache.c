#include "stack/cache.h"

#include "core/index.h"
#include "core/pool.h"
#include "stack/quick_hash.h"

enum {
    GUESS_BITS = 13
};

/* Never freed, since threads read it without a lock. The layout follows. */
struct entry {
    struct lt_stack stack;
    uint64_t hash, layout_hash;
    atomic_uint generation; /* when it was last found to be right */
};

#define LAYOUT_AT (offsetof(struct entry, generation) + sizeof(atomic_uint))

static struct lt_index entries; /* by hash */
static struct entry *_Atomic guesses[LT_LANES][1 << GUESS_BITS];

static inline struct lt_stack_layout *layout_of(struct entry *entry)
{
    return (struct lt_stack_layout *)((char *)entry + LAYOUT_AT);
}

static inline bool is_current(const struct entry *entry)
{
    return atomic_load_explicit(&entry->generation, memory_order_relaxed) ==
           atomic_load_explicit(&lt_quick_hash_generation, memory_order_relaxed);
}

/* An entry that is still right after a library was unloaded is taken up again. */
static struct entry *learn(const struct lt_stack *stack, const struct lt_stack_layout *layout, uint64_t hash,
                           unsigned generation)
{
    size_t size = lt_stack_layout_size(layout);

    lt_lock();
    struct entry *entry = (struct entry *)lt_index_get(&entries, hash);
    if (entry && entry->stack.ref == stack->ref && entry->stack.caller == stack->caller) {
        entry->generation = generation;
    } else if ((entry = lt_alloc(LAYOUT_AT + size))) {
        *entry = (struct entry){{stack->ref, .cut = stack->cut, .caller = stack->caller},
                                hash,
                                lt_hash(0, layout, size),
                                generation};
        memcpy(layout_of(entry), layout, size);
        lt_index_put(&entries, hash, (uintptr_t)entry);
    }
    lt_unlock();
    return entry;
}

__attribute__((noinline)) static struct lt_stack *search(const uintptr_t *frame, struct entry *_Atomic *guess,
                                                         struct lt_stack *(*walk)(void))
{
    unsigned generation = lt_quick_hash_generation;
    union lt_stack_layout_buffer found;
    struct lt_stack *stack;
    uint64_t hash;

    if (!lt_stack_layout_find(frame, &found.layout) || !(hash = lt_quick_hash(frame, &found.layout)))
        return walk();
    struct entry *entry = (struct entry *)lt_index_get(&entries, hash);
    if (!(entry && is_current(entry)) &&
        !((stack = walk()) && (entry = learn(stack, &found.layout, hash, generation))))
        return stack;
    atomic_store_explicit(guess, entry, memory_order_release);
    return &entry->stack;
}

struct lt_stack *lt_stack_cached(const uintptr_t *frame, struct lt_stack *(*walk)(void))
{
    struct entry *_Atomic *guess, *other;
    uint64_t hash;

    if (!lt_within(lt_self.stack, (uintptr_t)(frame + 2)))
        return walk();
    guess = &guesses[lt_self.lane][lt_quick_hash_top(frame) >> (64 - GUESS_BITS)];
    struct entry *entry = atomic_load_explicit(guess, memory_order_acquire);
    if (entry && is_current(entry) && (hash = lt_quick_hash(frame, layout_of(entry)))) {
        if (hash == entry->hash)
            return &entry->stack;
        other = (struct entry *)lt_index_get(&entries, hash);
        if (other && other->layout_hash == entry->layout_hash && is_current(other)) {
            atomic_store_explicit(guess, other, memory_order_release);
            return &other->stack;
        }
    }
    return search(frame, guess, walk);
}

/* The guesses are left as they are, since writing them would copy their pages. */
void lt_stack_cache_after_fork(void)
{
    lt_index_abandon(&entries);
    lt_quick_hash_generation++;
}
