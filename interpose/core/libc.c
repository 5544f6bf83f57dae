#include "core/libc.h"

#include "core/image.h"

/* The objects loaded at start-up are listed in lookup order, and glibc is among them, so these walks never
 * reach an object that another thread could unload. */
static const struct link_map *glibc(void)
{
    const struct link_map *map = lt_first_object();

    while (map && !lt_find_symbol(map, "gnu_get_libc_version"))
        map = map->l_next;
    return map;
}

void *lt_resolve(void *_Atomic *slot, const char *name, bool libc_only)
{
    const struct link_map *own = lt_own_object();
    void *address = libc_only || !own ? NULL : lt_symbol_from(own->l_next, name);

    if (!address)
        address = lt_symbol_from(glibc(), name);
    atomic_store_explicit(slot, address, memory_order_relaxed);
    return address;
}
