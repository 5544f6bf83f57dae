/* The loaded libraries that matter to us: those that have hooks, and Python's interpreter. bind/loader.c
 * keeps this current, with lt_lock(). Reading needs no lock. */
#pragma once

#include "os/image.h"

/* Whether a library of the family has ever been loaded. */
extern bool lt_family_loaded[LT_FAMILY_COUNT], lt_any_library_loaded;

void lt_library_set_flags(const struct link_map *map, unsigned flags);
/* LT_MODULE_HOOKED and LT_MODULE_PLUGIN. */
unsigned lt_library_flags(const struct link_map *map);
/* Whether the address lies in our own code, or in a library that we have hooked. */
bool lt_is_library_code(uintptr_t address);

/* Call with each object that is loaded, and with NULL after any is unloaded. Returns true if the interpreter
 * has come or gone. */
bool lt_python_update(const struct link_map *loaded);

extern const struct link_map *lt_interpreter;
extern struct lt_range lt_interpreter_range;

static inline bool lt_python_is_loaded(void)
{
    return lt_interpreter != NULL;
}

bool lt_python_is_interpreter(const struct link_map *map);
/* One of the interpreter's symbols, or NULL. */
void *lt_python_symbol(const char *name);
