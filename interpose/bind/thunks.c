/* A fixed stock of entry points, each standing for one pair of a hook and a real function. Two copies of a
 * library, or two providers' tables, thus keep their own real functions, and no code is generated. */
#include "bind/hook.h"
#include "bind/patch.h"
#include "core/ledger.h"

static struct binding {
    const struct lt_hook *hook;
    lt_function *real;
} bindings[1024];

#define PARAMETERS                                                                                           \
    uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g, uintptr_t h,  \
        uintptr_t i

/* A function with fewer arguments ignores the rest, which are whatever its caller left in their places. */
__attribute__((noinline)) static uintptr_t enter(PARAMETERS, unsigned number, void *caller)
{
    atomic_thread_fence(memory_order_acquire); /* the caller read our address after the binding was made */
    struct lt_call call = {.hook = bindings[number].hook,
                           .real = bindings[number].real,
                           .caller = (uintptr_t)caller,
                           .arguments = {a, b, c, d, e, f, g, h, i}};

    return lt_dispatch(&call);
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
#define LIST(n) thunk##n,

EACH_OCTAL(DEFINE)
static lt_function *const thunks[LT_COUNT(bindings)] = {EACH_OCTAL(LIST)};
/* clang-format on */

bool lt_is_hooked(const void *function)
{
    const struct link_map *map = lt_object_at((uintptr_t)function);

    return map && map->l_ld == _DYNAMIC;
}

void *lt_hooked(const struct lt_hook *hook, void *real)
{
    size_t chosen = LT_COUNT(bindings);

    if (!real || lt_is_hooked(real))
        return real;
    lt_lock();
    for (size_t i = LT_COUNT(bindings); i-- > 0;) {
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
    return chosen < LT_COUNT(bindings) ? (void *)thunks[chosen] : real;
}

void lt_hook_slot(const struct lt_hook *hook, void *slot)
{
    uintptr_t *word = slot, hooked = (uintptr_t)lt_hooked(hook, (void *)*word);
    const struct link_map *map = hooked == *word ? NULL : lt_object_at((uintptr_t)slot);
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
        if (bindings[i].hook && !lt_object_at((uintptr_t)bindings[i].real))
            bindings[i].hook = NULL;
    lt_unlock();
}
