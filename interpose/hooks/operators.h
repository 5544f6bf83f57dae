/* Replacements for the operator new and operator delete of allocators such as jemalloc, which do not go
 * through malloc. They are not exported: bind/loader.c puts them in the allocator's symbol table. */
#pragma once

struct lt_operator {
    const char *name;
    void *hook;
    void **real; /* receives the allocator's own, if the hook needs it */
};

#define LT_MAX_OPERATORS 20

extern const struct lt_operator lt_operators[LT_MAX_OPERATORS];
