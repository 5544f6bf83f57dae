/* The dynamic loader's functions, and what dlsym finds when it is asked for a function of glibc's that we
 * hook. */
#include <dlfcn.h>

#include "bind/loader.h"
#include "bind/patch.h"
#include "core/guard.h"
#include "kinds/library/libraries.h"
#include "os/arch.h"
#include "os/libc.h"
#include "record/blind_spot.h"
#include "record/provoke.h"

/* UCX and Open MPI look these up in order to rewrite their code, and must find glibc's own. */
static bool is_patched_by_others(const char *name)
{
    return lt_same_name(name, "mmap") || lt_same_name(name, "mmap64") || lt_same_name(name, "munmap") ||
           lt_same_name(name, "mremap") || lt_same_name(name, "shmat") || lt_same_name(name, "shmdt");
}

/* A preload that comes between us and glibc may find its next function by name, and must not get us. */
static bool is_next(const char *name)
{
    return lt_is_glibc(lt_dso_defining(lt_own_dso()->l_next, name));
}

/* dlsym on glibc's own handle, as in ctypes.CDLL("libc.so.6"), and libraries loaded with RTLD_DEEPBIND both
 * skip the preload. A block that they free would then look lost. So before the program's first dlopen,
 * glibc's symbol table is pointed at the hooks too. */
static void point_at_hooks(const struct link_map *glibc)
{
    const struct link_map *own = lt_own_dso();
    const Elf64_Sym *hooks = lt_dynamic_address(own, DT_SYMTAB);
    const char *names = lt_dynamic_address(own, DT_STRTAB);
    struct lt_image image;

    for (size_t i = lt_image_of(glibc, &image) ? lt_symbol_count(own) : 0; i-- > 0;) {
        const char *name = names + hooks[i].st_name;
        Elf64_Sym *symbol = lt_find_symbol(own, name) == &hooks[i] ? lt_find_symbol(glibc, name) : NULL;
        uintptr_t hook = own->l_addr + hooks[i].st_value;

        if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && !is_patched_by_others(name) &&
            is_next(name) && lt_remember_original(symbol, (void *)(glibc->l_addr + symbol->st_value)))
            lt_patch(&image, &symbol->st_value, hook - glibc->l_addr);
    }
}

static void prepare_for_loading(void)
{
    static bool done;

    if (lt_enter_locked()) {
        for (const struct link_map *map = done ? NULL : lt_own_dso(); map; map = map->l_next)
            if (lt_is_glibc(map))
                point_at_hooks(map);
        done = true;
        lt_leave_locked();
    }
}

/* A real failure leaves a message for dlerror(). */
static void *fail_to_open(void)
{
    return REAL(dlopen)("/dev/null/failed-by-leaktrail", RTLD_NOW);
}

void *lt_before_dlopen(const char *path);

__attribute__((used)) void *lt_before_dlopen(const char *path)
{
    prepare_for_loading();
    if (path && LT_FAILS(LT_LIBRARY, "dlopen", ENOTDIR))
        return fail_to_open;
    lt_library_opening(path, "dlopen");
    return REAL(dlopen);
}

/* dlopen and dlsym take their return address to say who is asking, so that must stay the program's. */
LT_FRAMELESS_HOOK(dlopen, lt_before_dlopen);

void *lt_before_dlmopen(Lmid_t space, const char *path);

/* Another namespace has a glibc of its own, and no preload. */
__attribute__((used)) void *lt_before_dlmopen(Lmid_t space, const char *path)
{
    if (space == LM_ID_BASE) {
        prepare_for_loading();
        lt_library_opening(path, "dlmopen");
    } else if (path && lt_enter()) {
        lt_blind_spot(LT_OTHER_NAMESPACE, LT_FAMILY_LIBC, path);
        lt_leave();
    }
    return REAL(dlmopen);
}

LT_FRAMELESS_HOOK(dlmopen, lt_before_dlmopen);

static void *unhooked(void *handle, const char *name)
{
    (void)handle;
    return lt_symbol_from(lt_own_dso()->l_next, name);
}

/* Whether the search would end at our hook, for a caller that is not itself a wrapper of that function. */
static bool would_find_hook(void *handle, const char *name, uintptr_t return_address)
{
    const struct link_map *caller = lt_dso_at(return_address), *own = lt_own_dso();
    bool searching = handle == RTLD_DEFAULT;

    if (caller && lt_find_symbol(caller, name))
        return false;
    for (const struct link_map *map = lt_first_dso(); map && map != own; map = map->l_next) {
        if (searching && lt_find_symbol(map, name))
            return false;
        searching |= map == caller;
    }
    return searching;
}

void *lt_before_dlsym(void *handle, const char *name, uintptr_t unused, uintptr_t return_address);

/* A library that was loaded after glibc finds nothing with RTLD_NEXT, and falls back to RTLD_DEFAULT. Given
 * our munmap to rewrite, UCX would disable that hook, and its registration cache would miss what free()
 * unmaps. */
__attribute__((used)) void *lt_before_dlsym(void *handle, const char *name, uintptr_t unused,
                                            uintptr_t return_address)
{
    (void)unused;
    if ((handle == RTLD_DEFAULT || handle == RTLD_NEXT) && is_patched_by_others(name) &&
        would_find_hook(handle, name, return_address))
        return unhooked;
    return REAL(dlsym);
}

LT_FRAMELESS_HOOK(dlsym, lt_before_dlsym);

LT_EXPORT int dlclose(void *handle)
{
    const struct link_map *map = handle; /* in glibc, a handle is the object's link map */

    lt_library_closing(map);
    /* This is the last chance to notice that it was never hooked. */
    if (lt_enter()) {
        if (lt_readable((uintptr_t)&map->l_ld))
            lt_loader_check(map);
        lt_leave();
    }
    int result = REAL(dlclose)(handle);
    if (lt_enter()) {
        lt_loader_unloaded();
        lt_leave();
    }
    return result;
}
