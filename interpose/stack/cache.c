#include "stack/cache.h"

#include "core/index.h"
#include "core/pool.h"
#include "stack/quick_hash.h"

enum {
    GUESS_BITS = 13
};

/* Never freed, since threads read it without a lock. The outline follows. */
struct path {
    struct lt_stack stack;
    uint64_t digest, outline_hash;
    atomic_uint era; /* when it was last found to be right */
};

#define OUTLINE_AT (offsetof(struct path, era) + sizeof(atomic_uint))

static struct lt_index paths; /* by digest */
static struct path *_Atomic guesses[LT_LANES][1 << GUESS_BITS];

static inline struct lt_outline *outline_of(struct path *path)
{
    return (struct lt_outline *)((char *)path + OUTLINE_AT);
}

static inline bool is_current(const struct path *path)
{
    return atomic_load_explicit(&path->era, memory_order_relaxed) ==
           atomic_load_explicit(&lt_digest_era, memory_order_relaxed);
}

/* Most paths outlast the unloading of a library, and are taken up again. */
static struct path *learn(const struct lt_stack *stack, const struct lt_outline *outline, uint64_t digest,
                          unsigned era)
{
    size_t size = lt_outline_size(outline);
    struct path *path;

    lt_lock();
    path = (struct path *)lt_index_get(&paths, digest);
    if (path && path->stack.ref == stack->ref && path->stack.caller == stack->caller) {
        path->era = era;
    } else if ((path = lt_alloc(OUTLINE_AT + size))) {
        *path = (struct path){{stack->ref, .caller = stack->caller}, digest, lt_hash(0, outline, size), era};
        memcpy(outline_of(path), outline, size);
        lt_index_put(&paths, digest, (uintptr_t)path);
    }
    lt_unlock();
    return path;
}

__attribute__((noinline)) static struct lt_stack *search(const uintptr_t *frame, struct path *_Atomic *guess,
                                                         struct lt_stack *(*walk)(void))
{
    unsigned era = lt_digest_era;
    union lt_outline_room drawn;
    struct lt_stack *stack;
    struct path *path;
    uint64_t digest;

    if (!lt_outline_draw(frame, &drawn.outline) || !(digest = lt_digest(frame, &drawn.outline)))
        return walk();
    path = (struct path *)lt_index_get(&paths, digest);
    if (!(path && is_current(path)) &&
        !((stack = walk()) && (path = learn(stack, &drawn.outline, digest, era))))
        return stack;
    atomic_store_explicit(guess, path, memory_order_release);
    return &path->stack;
}

struct lt_stack *lt_path_stack(const uintptr_t *frame, struct lt_stack *(*walk)(void))
{
    struct path *_Atomic *guess, *path, *other;
    uint64_t digest;

    if (!lt_within(lt_self.stack, (uintptr_t)(frame + 2)))
        return walk();
    guess = &guesses[lt_self.lane][lt_digest_of_top(frame) >> (64 - GUESS_BITS)];
    path = atomic_load_explicit(guess, memory_order_acquire);
    if (path && is_current(path) && (digest = lt_digest(frame, outline_of(path)))) {
        if (digest == path->digest)
            return &path->stack;
        other = (struct path *)lt_index_get(&paths, digest);
        if (other && other->outline_hash == path->outline_hash && is_current(other)) {
            atomic_store_explicit(guess, other, memory_order_release);
            return &other->stack;
        }
    }
    return search(frame, guess, walk);
}

/* The guesses are left as they are, since writing them would copy their pages. */
void lt_paths_after_fork(void)
{
    lt_index_abandon(&paths);
    lt_digest_era++;
}
