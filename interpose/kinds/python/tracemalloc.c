/* tracemalloc takes its memory from the raw allocator that it finds when it starts, and sets that again when
 * it stops. So it is shown one of ours. Once it runs, it is taken out of every domain but that of objects. */
#include "kinds/python/tracemalloc.h"

#include "core/guard.h"
#include "kinds/python/allocator.h"

static struct lt_python_allocator raw, mem, tracing;

static void *unjudged_malloc(void *context, size_t size)
{
    const struct lt_python_allocator *next = context;

    lt_self.unjudged++;
    void *block = next->malloc(next->context, size);
    lt_self.unjudged--;
    return block;
}

static void *plain_calloc(void *context, size_t count, size_t size)
{
    const struct lt_python_allocator *next = context;

    return next->calloc(next->context, count, size);
}

static void *plain_realloc(void *context, void *old, size_t size)
{
    const struct lt_python_allocator *next = context;

    return next->realloc(next->context, old, size);
}

static void plain_free(void *context, void *block)
{
    const struct lt_python_allocator *next = context;

    next->free(next->context, block);
}

static struct lt_python_allocator unjudged(struct lt_python_allocator *next)
{
    return (struct lt_python_allocator){next, unjudged_malloc, plain_calloc, plain_realloc, plain_free};
}

void lt_tracemalloc_step(enum lt_tracemalloc_step step)
{
    if (!lt_python_has_allocator_hooks())
        return;
    if (step == LT_TRACEMALLOC_STARTS) {
        raw = lt_python_allocator_get(LT_DOMAIN_RAW);
        mem = lt_python_allocator_get(LT_DOMAIN_MEM);
    }
    lt_python_allocator_set(LT_DOMAIN_RAW, step == LT_TRACEMALLOC_STARTS ? unjudged(&raw) : raw);
    if (step == LT_TRACEMALLOC_HAS_STARTED) {
        tracing = lt_python_allocator_get(LT_DOMAIN_OBJECT);
        lt_python_allocator_set(LT_DOMAIN_MEM, mem);
        lt_python_allocator_set(LT_DOMAIN_OBJECT, unjudged(&tracing));
    }
}
