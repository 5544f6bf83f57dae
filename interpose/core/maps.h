/* A snapshot of the address space, from /proc. Needs lt_lock(). */
#pragma once

#include "os/os.h"

struct lt_area {
    struct lt_range range;
    bool readable, writable, shared;
    bool anonymous;
};

struct lt_maps {
    struct lt_area *areas; /* in address order */
    size_t count, capacity;
};

bool lt_maps_read(struct lt_maps *maps);
void lt_maps_free(struct lt_maps *maps);
/* The first area that ends after the address, or NULL. */
const struct lt_area *lt_maps_from(const struct lt_maps *maps, uintptr_t address);
