/* CPython's interface for hooking its allocators: PyMemAllocatorDomain and PyMemAllocatorEx. */
#pragma once

#include "core/libraries.h"

enum lt_python_domain {
    LT_DOMAIN_RAW,
    LT_DOMAIN_MEM,
    LT_DOMAIN_OBJECT,
};

struct lt_python_allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *old, size_t size);
    void (*free)(void *context, void *block);
};

static inline bool lt_python_has_allocator_hooks(void)
{
    return lt_python_symbol("PyMem_GetAllocator") && lt_python_symbol("PyMem_SetAllocator");
}

static inline struct lt_python_allocator lt_python_allocator_get(enum lt_python_domain domain)
{
    void (*get)(enum lt_python_domain, struct lt_python_allocator *) = lt_python_symbol("PyMem_GetAllocator");
    struct lt_python_allocator allocator;

    get(domain, &allocator);
    return allocator;
}

static inline void lt_python_allocator_set(enum lt_python_domain domain, struct lt_python_allocator allocator)
{
    void (*set)(enum lt_python_domain, struct lt_python_allocator *) = lt_python_symbol("PyMem_SetAllocator");

    set(domain, &allocator);
}
