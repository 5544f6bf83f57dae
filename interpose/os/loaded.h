/* Which loaded object holds an address. No lock is taken, so a signal handler or a forked child may ask. */
#pragma once

#include <link.h>

#include "os/os.h"

struct lt_loaded {
    const struct link_map *map;
    uintptr_t start;      /* of the object, or of one of its segments */
    const void *eh_frame; /* the .eh_frame_hdr section, or NULL */
};

bool lt_find_loaded(uintptr_t address, struct lt_loaded *found);
/* The same without the loader's help, which glibc lacks before 2.35. The first call must come before the
 * program's first dlopen. */
bool lt_find_loaded_by_list(uintptr_t address, struct lt_loaded *found);
/* Announces that an object has been loaded. */
void lt_loaded_changed(void);
