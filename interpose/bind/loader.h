/* Follows what the dynamic loader loads and unloads, and binds the hooks that it is handed. These run inside
 * the guard. */
#pragma once

#include "os/image.h"

struct lt_library {
    const char *marker;                /* a hooked symbol by which it is known, whatever the file is called */
    const struct lt_hook_table *table; /* NULL if the family was left out of the build */
    enum lt_family family;
    bool is_plugin; /* only the family's library calls it, so it needs no hooks */
};

/* A replacement for one of an allocator's operator new and operator delete. */
struct lt_operator {
    const char *name;
    void *hook;
    void **real; /* receives the allocator's own, if the hook needs it */
};

#define LT_MAX_OPERATORS 20

/* Binds the objects that are already loaded. `watched` ends with a row that has no marker. */
void lt_loader_start(const struct lt_library *watched, const struct lt_operator *operators);
/* Call after the object is relocated, and before its constructors run. */
void lt_loader_loaded(const struct link_map *map);
void lt_loader_unloaded(void);
/* Spoils the dump if the object is a watched library that was loaded unseen, and so has no hooks. */
void lt_loader_check(const struct link_map *map);
