#include "os/libc.h"

#include <malloc.h>

#include "format/known.h"
#include "os/arch.h"

/* glibc's functions whose symbols now lead to a hook. */
static struct original {
    const Elf64_Sym *symbol;
    void *address;
} originals[384];
static atomic_size_t original_count;

/* The objects loaded at start-up are listed in lookup order, and glibc is among them, so the walks here never
 * reach an object that another thread could unload. */
const struct link_map *lt_glibc(void)
{
    return lt_dso_defining(lt_first_dso(), "gnu_get_libc_version");
}

bool lt_is_glibc(const struct link_map *map)
{
    return map && (map == lt_glibc() || lt_known(LT_BY_FILE_NAME, map->l_name, LT_IS_LIBC));
}

bool lt_is_loader(const struct link_map *map)
{
    return map && map->l_addr == _r_debug.r_ldbase;
}

bool lt_is_call_within_glibc(const void *return_address)
{
    const struct link_map *caller = lt_dso_at((uintptr_t)return_address);

    return caller && lt_known(LT_BY_FILE_NAME, caller->l_name, LT_IS_LIBC) && caller != lt_glibc();
}

/* glibc gives these sizes to debuggers and sanitizers. */
struct lt_range lt_thread_area(uintptr_t thread_pointer)
{
    void (*static_size)(size_t *, size_t *) = lt_symbol_from(lt_first_dso(), "_dl_get_tls_static_info");
    const uint32_t *descriptor_size = lt_symbol_in(lt_glibc(), "_thread_db_sizeof_pthread");
    size_t descriptor = descriptor_size ? *descriptor_size : LT_OLD_THREAD_DESCRIPTOR, size = 65536,
           alignment;

    if (static_size)
        static_size(&size, &alignment);
    /* In the first layout, the size includes the descriptor. */
    return LT_TLS_BELOW_POINTER
               ? (struct lt_range){thread_pointer + descriptor - size, thread_pointer + descriptor}
               : (struct lt_range){thread_pointer - descriptor, thread_pointer + size};
}

bool lt_remember_original(const Elf64_Sym *symbol, void *address)
{
    if (original_count == LT_COUNT(originals))
        return false;
    originals[original_count] = (struct original){symbol, address};
    original_count++;
    return true;
}

static void *definition_in(const struct link_map *map, const char *name)
{
    void *address = lt_symbol_in(map, name);

    atomic_thread_fence(memory_order_acquire); /* a symbol is changed after its original is listed */
    const Elf64_Sym *symbol = address && original_count ? lt_find_symbol(map, name) : NULL;
    for (size_t i = 0; symbol && i < original_count; i++)
        if (originals[i].symbol == symbol)
            return originals[i].address;
    return address;
}

void *lt_resolve(void *_Atomic *slot, const char *name, bool libc_only)
{
    const struct link_map *own = libc_only ? NULL : lt_own_dso();
    void *address = NULL;

    for (const struct link_map *map = own ? own->l_next : NULL; map && !address; map = map->l_next)
        address = definition_in(map, name);
    if (!address)
        address = definition_in(lt_glibc(), name);
    atomic_store_explicit(slot, address, memory_order_relaxed);
    return address;
}

uint64_t lt_allocator_spare_bytes(void)
{
    struct wide {
        size_t others[8], fordblks, keepcost;
    } (*mallinfo_2)(void) = lt_symbol_in(lt_glibc(), "mallinfo2");
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    struct mallinfo (*narrow)(void) = LT_LIBC(mallinfo);

    return mallinfo_2 ? mallinfo_2().fordblks : narrow ? (unsigned)narrow().fordblks : LT_UNKNOWN;
}
