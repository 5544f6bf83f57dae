/* Reads loaded ELF objects in place. Unlike dlsym(), this takes no lock, allocates nothing and leaves
 * dlerror() alone. */
#pragma once

#include <link.h>

#include "os/os.h"

struct lt_image {
    const struct link_map *map;
    const Elf64_Phdr *segments;
    size_t segment_count;
    struct lt_range range;
};

/* Not strcmp(): a sanitizer intercepts that, and calls our dlsym before its interceptors work. */
static inline bool lt_same_name(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

const struct link_map *lt_first_dso(void);
const struct link_map *lt_own_dso(void);

/* The object that holds the address, or NULL. */
const struct link_map *lt_dso_at(uintptr_t address);
bool lt_is_own_code(uintptr_t address);
/* Returns false for an object that is not yet, or no longer, whole. */
bool lt_image_of(const struct link_map *map, struct lt_image *image);
/* The loaded segment that holds the address, or an empty range. */
struct lt_range lt_segment_at(const struct lt_image *image, uintptr_t address);

/* The default version of a symbol that the object defines, or NULL. */
Elf64_Sym *lt_find_symbol(const struct link_map *map, const char *name);
/* With `old` 1, 2 and so on, each of its other versions, and then NULL. */
Elf64_Sym *lt_find_version(const struct link_map *map, const char *name, unsigned old);
/* The default version's address, or NULL. */
void *lt_symbol_in(const struct link_map *map, const char *name);
/* The first object, from `map` on, that defines it, or NULL. */
const struct link_map *lt_dso_defining(const struct link_map *map, const char *name);
/* Its address in that object, or NULL. */
void *lt_symbol_from(const struct link_map *map, const char *name);

/* The length of the symbol table, for an object with a GNU hash table. */
size_t lt_symbol_count(const struct link_map *map);

/* An entry of the dynamic section as a number, or as an address. Zero if it is absent. */
uintptr_t lt_dynamic_value(const struct link_map *map, Elf64_Sxword tag);
void *lt_dynamic_address(const struct link_map *map, Elf64_Sxword tag);
