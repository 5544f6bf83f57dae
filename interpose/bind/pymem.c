/* Python's allocator hands a large request on to malloc(), and never takes such a block back into its arenas.
 * So a block is asked for large, and then shrunk. That holds with any allocator that is set, and keeps its
 * counts. */
#include "bind/pymem.h"

#include "bind/patch.h"
#include "format/known.h"
#include "kinds/heap/heap.h"

enum {
    TOO_LARGE_FOR_ARENAS = 513
};

static void *(*real_malloc)(size_t), *(*real_calloc)(size_t, size_t), *(*real_realloc)(void *, size_t);

static void *shrunk(void *block, size_t size, const char *call)
{
    lt_self.allocating_for = call;
    void *smaller = block ? real_realloc(block, size) : NULL;
    lt_self.allocating_for = NULL;
    return smaller ? smaller : block;
}

static void *hooked_malloc(size_t size)
{
    return size >= TOO_LARGE_FOR_ARENAS ? real_malloc(size)
                                        : shrunk(real_malloc(TOO_LARGE_FOR_ARENAS), size, lt_pymem_call);
}

static void *hooked_calloc(size_t count, size_t size)
{
    return count >= TOO_LARGE_FOR_ARENAS || size >= TOO_LARGE_FOR_ARENAS ||
                   count * size >= TOO_LARGE_FOR_ARENAS
               ? real_calloc(count, size)
               : shrunk(real_calloc(1, TOO_LARGE_FOR_ARENAS), count * size, lt_pymem_call);
}

static void *hooked_realloc(void *old, size_t size)
{
    return old ? real_realloc(old, size) : hooked_malloc(size);
}

void lt_pymem_bind(const struct link_map *map)
{
    struct lt_image image;

    if (!lt_heap_tracked || !lt_python_is_loaded() || lt_python_is_interpreter(map) ||
        lt_known(LT_BY_PATH, map->l_name, LT_IS_INTERPRETER) || !lt_image_of(map, &image))
        return;
    real_malloc = lt_python_symbol("PyMem_Malloc");
    real_calloc = lt_python_symbol("PyMem_Calloc");
    real_realloc = lt_python_symbol("PyMem_Realloc");
    const struct lt_redirection redirections[] = {
        {(uintptr_t)real_malloc, (uintptr_t)hooked_malloc, "PyMem_Malloc", true},
        {(uintptr_t)real_calloc, (uintptr_t)hooked_calloc, "PyMem_Calloc", true},
        {(uintptr_t)real_realloc, (uintptr_t)hooked_realloc, "PyMem_Realloc", true},
    };
    if (real_malloc && real_calloc && real_realloc)
        lt_redirect(&image, redirections, LT_COUNT(redirections));
}
