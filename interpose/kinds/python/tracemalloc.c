#include "kinds/python/tracemalloc.h"

#include "kinds/python/allocator.h"
#include "stack/stack.h"

/* Once it runs, it is taken out of every domain but that of objects. An extension's PyMem_RawMalloc() then
 * still reaches malloc() by a tail call, and so is not taken for the interpreter's. */
void lt_tracemalloc_step(enum lt_tracemalloc_step step)
{
    static struct lt_python_allocator raw, mem;

    lt_spares_interpreter = step != LT_TRACEMALLOC_HAS_STOPPED;
    if (!lt_python_has_allocator_hooks())
        return;
    if (step == LT_TRACEMALLOC_STARTS) {
        raw = lt_python_allocator_get(LT_DOMAIN_RAW);
        mem = lt_python_allocator_get(LT_DOMAIN_MEM);
    } else if (step == LT_TRACEMALLOC_HAS_STARTED) {
        lt_python_allocator_set(LT_DOMAIN_RAW, raw);
        lt_python_allocator_set(LT_DOMAIN_MEM, mem);
    }
}
