/* Python's own allocator leaves freed objects as they were, full of pointers to heap addresses that have
 * since been reused. Scanned as plain memory, its arenas hide a good part of the leaks in a Python process.
 *
 * The layout is that of Objects/obmalloc.c from 3.10 on. A pool is believed only if its header and free list
 * agree with each other, so memory of any other kind is scanned whole. */
#include "scan/python_arenas.h"

#include "scan/pages.h"

enum {
    ARENA_SIZE = 1 << 20,
    POOL_SIZE = 1 << 14,
    SIZE_STEP = 16,
    SIZE_CLASSES = 32,
};

struct pool {
    uint32_t used, padding;
    uintptr_t first_free, next_pool, previous_pool;
    uint32_t arena, size_class, next_offset, last_offset;
};

/* The padding of a string or a number keeps the upper bytes of an old pointer, behind a few characters or
 * digits. That reads as a round address, which often lies in a large block. A `bytes` may hold a real
 * pointer, so it is left out. */
static const char *const scalar_names[] = {"PyUnicode_Type", "PyLong_Type", "PyFloat_Type"};
static uintptr_t scalar_types[LT_COUNT(scalar_names)];

void lt_python_arenas_bind(void)
{
    for (size_t i = 0; i < LT_COUNT(scalar_names); i++)
        scalar_types[i] = (uintptr_t)lt_python_symbol(scalar_names[i]);
}

static bool is_scalar(uintptr_t object)
{
    uintptr_t type = ((const uintptr_t *)object)[1]; /* after the reference count */

    for (size_t i = 0; type && i < LT_COUNT(scalar_types); i++)
        if (type == scalar_types[i])
            return true;
    return false;
}

static bool visit_objects(uintptr_t start, lt_python_visitor *visit)
{
    const struct pool *pool = (const struct pool *)start;
    size_t size = (pool->size_class + (size_t)1) * SIZE_STEP, count, free_count = 0;
    uintptr_t first = start + sizeof *pool;
    bool is_free[POOL_SIZE / SIZE_STEP] = {0};

    if (pool->size_class >= SIZE_CLASSES || pool->last_offset != POOL_SIZE - size ||
        pool->next_offset > POOL_SIZE || pool->next_offset < sizeof *pool)
        return false;
    count = (pool->next_offset - sizeof *pool) / size;
    for (uintptr_t block = pool->first_free; block; block = *(const uintptr_t *)block, free_count++) {
        size_t index = (block - first) / size;

        if (index >= count || (block - first) % size || is_free[index])
            return false;
        is_free[index] = true;
    }
    if (count - free_count != pool->used)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!is_free[i])
            visit(first + i * size, first + (i + 1) * size, is_scalar(first + i * size));
    return true;
}

bool lt_python_visit_arena(struct lt_range range, lt_python_visitor *visit)
{
    if (range.end - range.start != ARENA_SIZE || !lt_pages_are_readable(range))
        return false;
    for (uintptr_t at = range.start, next; at < range.end; at = next) {
        next = (at | (POOL_SIZE - 1)) + 1;
        if (next > range.end)
            next = range.end;
        if (next - at != POOL_SIZE || !visit_objects(at, visit))
            visit(at, next, false);
    }
    return true;
}

bool lt_python_is_frame_stack(struct lt_range range)
{
    const struct {
        uintptr_t previous, size, top;
    } *chunk = (const void *)range.start; /* _PyStackChunk */

    return chunk->size == range.end - range.start && chunk->top <= chunk->size / sizeof(void *);
}
