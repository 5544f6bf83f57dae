/* dlsym on glibc's own handle, as in ctypes.CDLL("libc.so.6"), and libraries loaded with RTLD_DEEPBIND both
 * skip the preload. A block that they free would then look lost. So before the program's first dlopen,
 * glibc's symbol table is pointed at the hooks too. */
#include <dlfcn.h>

#include "bind/patch.h"
#include "core/arch.h"
#include "core/guard.h"
#include "core/libc.h"

/* UCX and Open MPI look these up in order to rewrite their code, and must find glibc's own. */
static bool is_patched_by_others(const char *name)
{
    return strncmp(name, "mmap", 4) == 0 || strcmp(name, "munmap") == 0 || strcmp(name, "mremap") == 0;
}

/* A preload that comes between us and glibc may find its next function by name, and must not get us. */
static bool is_next(const struct link_map *glibc, const char *name)
{
    const struct link_map *map = lt_own_object()->l_next;

    while (map && !lt_find_symbol(map, name))
        map = map->l_next;
    return map == glibc;
}

static void point_at_hooks(void)
{
    const struct link_map *own = lt_own_object(), *glibc = lt_glibc();
    const Elf64_Sym *hooks = lt_dynamic_address(own, DT_SYMTAB);
    const char *names = lt_dynamic_address(own, DT_STRTAB);
    struct lt_image image;

    for (size_t i = lt_image_of(glibc, &image) ? lt_symbol_count(own) : 0; i-- > 0;) {
        const char *name = names + hooks[i].st_name;
        Elf64_Sym *symbol = hooks[i].st_shndx == SHN_UNDEF ? NULL : lt_find_symbol(glibc, name);
        uintptr_t hook = own->l_addr + hooks[i].st_value;

        if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && !is_patched_by_others(name) &&
            is_next(glibc, name) && lt_remember_original(symbol, (void *)(glibc->l_addr + symbol->st_value)))
            lt_patch(&image, &symbol->st_value, hook - glibc->l_addr);
    }
}

void *lt_before_dlopen(void);

__attribute__((used)) void *lt_before_dlopen(void)
{
    static bool done;

    if (lt_enter()) {
        lt_lock();
        if (!done)
            point_at_hooks();
        done = true;
        lt_unlock();
        lt_leave();
    }
    return REAL(dlopen);
}

/* dlopen searches the RUNPATH of whatever its return address lies in, so that must stay the program's. */
LT_FRAMELESS_HOOK(dlopen, lt_before_dlopen);
