/* A fixed stock of entry points, each standing for one pair of a hook and a real function. Two copies of a
 * library, or two providers' tables, thus keep their own real functions, and no code is generated. */
#include "bind/hook.h"
#include "bind/patch.h"
#include "core/ledger.h"

enum {
    PLAIN = 02000,
    WIDE = 0200,
};

static struct binding {
    const struct lt_hook *hook;
    lt_function *real;
} bindings[PLAIN + WIDE];

#define PARAMETERS                                                                                           \
    uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g, uintptr_t h,  \
        uintptr_t i

#define MORE_PARAMETERS uintptr_t j, uintptr_t k, uintptr_t l, uintptr_t m, uintptr_t o

/* A function with fewer arguments ignores the rest, which are whatever its caller left in their places. */
LT_INLINE uintptr_t call_bound(PARAMETERS, const uintptr_t *more, unsigned number, void *caller)
{
    atomic_thread_fence(memory_order_acquire); /* the caller read our address after the binding was made */
    struct lt_call call = {.hook = bindings[number].hook,
                           .real = bindings[number].real,
                           .caller = (uintptr_t)caller,
                           .arguments = {a, b, c, d, e, f, g, h, i},
                           .more = more};

    if (!call.hook->around)
        return lt_dispatch(&call);
    call.hook->around(&call);
    return call.result;
}

__attribute__((noinline)) static uintptr_t enter(PARAMETERS, unsigned number, void *caller)
{
    return call_bound(a, b, c, d, e, f, g, h, i, NULL, number, caller);
}

__attribute__((noinline)) static uintptr_t enter_wide(PARAMETERS, MORE_PARAMETERS, unsigned number,
                                                      void *caller)
{
    const uintptr_t more[LT_MORE_ARGUMENTS] = {j, k, l, m, o};

    return call_bound(a, b, c, d, e, f, g, h, i, more, number, caller);
}

/* clang-format off */
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define SIXTY_FOUR(X, n) EIGHT(X, n##0) EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) \
                         EIGHT(X, n##4) EIGHT(X, n##5) EIGHT(X, n##6) EIGHT(X, n##7)
#define EACH_OCTAL(X) SIXTY_FOUR(X, 00) SIXTY_FOUR(X, 01) SIXTY_FOUR(X, 02) SIXTY_FOUR(X, 03) \
                      SIXTY_FOUR(X, 04) SIXTY_FOUR(X, 05) SIXTY_FOUR(X, 06) SIXTY_FOUR(X, 07) \
                      SIXTY_FOUR(X, 010) SIXTY_FOUR(X, 011) SIXTY_FOUR(X, 012) SIXTY_FOUR(X, 013) \
                      SIXTY_FOUR(X, 014) SIXTY_FOUR(X, 015) SIXTY_FOUR(X, 016) SIXTY_FOUR(X, 017)
#define DEFINE(n) static uintptr_t thunk##n(PARAMETERS) \
    { return enter(a, b, c, d, e, f, g, h, i, n, __builtin_return_address(0)); }
#define DEFINE_WIDE(n) static uintptr_t thunk##n(PARAMETERS, MORE_PARAMETERS) \
    { return enter_wide(a, b, c, d, e, f, g, h, i, j, k, l, m, o, n, __builtin_return_address(0)); }
#define CASE(n) case n: return (void *)thunk##n;

EACH_OCTAL(DEFINE)
SIXTY_FOUR(DEFINE_WIDE, 020)
SIXTY_FOUR(DEFINE_WIDE, 021)

/* An array of their addresses would have to be relocated in every process. */
static void *thunk(size_t number)
{
    switch (number) {
    EACH_OCTAL(CASE)
    SIXTY_FOUR(CASE, 020)
    SIXTY_FOUR(CASE, 021)
    default: return NULL;
    }
}
/* clang-format on */

void *lt_hooked(const struct lt_hook *hook, void *real)
{
    size_t chosen = LT_COUNT(bindings), first = hook->wide ? PLAIN : 0;

    if (!real || lt_is_own_code((uintptr_t)real))
        return real;
    lt_lock();
    for (size_t i = hook->wide ? PLAIN + WIDE : PLAIN; i-- > first;) {
        if (bindings[i].hook == hook && bindings[i].real == real) {
            chosen = i;
            break;
        }
        if (!bindings[i].hook)
            chosen = i;
    }
    if (chosen < LT_COUNT(bindings))
        bindings[chosen] = (struct binding){hook, real};
    else
        lt_ledger_trouble(LT_TROUBLE_BINDING, ENOSPC, hook->name);
    lt_unlock();
    return chosen < LT_COUNT(bindings) ? thunk(chosen) : real;
}

void *lt_unhooked(void *function)
{
    for (size_t i = lt_is_own_code((uintptr_t)function) ? LT_COUNT(bindings) : 0; i-- > 0;)
        if (thunk(i) == function)
            return (void *)bindings[i].real;
    return function;
}

void lt_hook_slot(const struct lt_hook *hook, void *slot)
{
    uintptr_t *word = slot, hooked = (uintptr_t)lt_hooked(hook, (void *)*word);
    const struct link_map *map = hooked == *word ? NULL : lt_dso_at((uintptr_t)slot);
    struct lt_image image;

    if (map && lt_image_of(map, &image))
        lt_patch(&image, word, hooked);
    else if (hooked != *word)
        __atomic_store_n(word, hooked, __ATOMIC_RELEASE);
}

void lt_hooks_prune(void)
{
    lt_lock();
    for (size_t i = 0; i < LT_COUNT(bindings); i++)
        if (bindings[i].hook && !lt_dso_at((uintptr_t)bindings[i].real))
            bindings[i].hook = NULL;
    lt_unlock();
}
