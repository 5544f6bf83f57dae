/* A family is bound when its library loads, by pointing the library's own symbol table at the hooks. From
 * then on every route finds them: lazy binding, RTLD_LOCAL and RTLD_DEEPBIND users, dlsym and dlvsym. We
 * export none of its names, so an absent library still looks absent. */
#include "bind/loader.h"

#include <dlfcn.h>

#include "bind/hook.h"
#include "bind/patch.h"
#include "core/arch.h"
#include "core/ledger.h"
#include "core/libc.h"
#include "core/pool.h"
#include "python/python.h"
#include "stack/modules.h"
#include "stack/trace.h"
#include "track/process.h"

static const struct lt_hook_family *const families[] = {
#ifdef LT_WITH_VERBS
    &lt_verbs_family,
#endif
#ifdef LT_WITH_UCX
    &lt_ucx_family,
#endif
    NULL,
};

struct redirection {
    uintptr_t real, hooked;
};

/* Mends the references that the loader resolved before we saw the library. */
static void redirect(const struct lt_image *image, const struct redirection *redirections, size_t count)
{
    static const Elf64_Sxword tables[][2] = {{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}};

    for (size_t table = 0; table < LT_COUNT(tables); table++) {
        const Elf64_Rela *entry = lt_dynamic_address(image->map, tables[table][0]);

        for (size_t left = lt_dynamic_value(image->map, tables[table][1]) / sizeof *entry; left--; entry++) {
            uintptr_t *slot = (uintptr_t *)(image->map->l_addr + entry->r_offset);

            if (!lt_relocation_holds_address(ELF64_R_TYPE(entry->r_info)) || (uintptr_t)slot % sizeof *slot)
                continue;
            for (size_t i = 0; i < count; i++)
                if (*slot == redirections[i].real)
                    lt_patch(image, slot, redirections[i].hooked);
        }
    }
}

static void bind_family(const struct link_map *library, const struct lt_hook_family *family)
{
    struct redirection *redirections = lt_alloc(family->count * sizeof *redirections);
    struct lt_image image;
    size_t count = 0;

    if (!redirections || !lt_image_of(library, &image))
        return;
    for (const struct lt_hook *hook = family->hooks; hook < family->hooks + family->count; hook++) {
        Elf64_Sym *symbol = lt_find_symbol(library, hook->name);
        uintptr_t real;

        if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        real = library->l_addr + symbol->st_value;
        redirections[count] = (struct redirection){real, (uintptr_t)lt_hooked(hook, (void *)real)};
        lt_patch(&image, &symbol->st_value, redirections[count++].hooked - library->l_addr);
    }
    for (const struct link_map *map = lt_first_object(); map; map = map->l_next)
        if (lt_image_of(map, &image))
            redirect(&image, redirections, count);
    lt_free(redirections, family->count * sizeof *redirections);
}

static bool awaits_binding(const struct link_map *map, const struct lt_hook_family *family)
{
    const void *marker = lt_symbol_in(map, family->marker);

    return marker && !lt_is_hooked(marker);
}

static void take_in(const struct link_map *map)
{
    lt_lock();
    lt_python_notice(map);
    if (lt_modules_prune(map))
        lt_walk_forget_rules();
    for (const struct lt_hook_family *const *family = families; *family; family++)
        if (awaits_binding(map, *family))
            bind_family(map, *family);
    lt_unlock();
}

void lt_loader_start(void)
{
    for (const struct link_map *map = lt_first_object(); map; map = map->l_next)
        take_in(map);
}

static void forget_unloaded(void)
{
    lt_lock();
    lt_python_check_still_loaded();
    lt_hooks_prune();
    if (lt_modules_prune(NULL))
        lt_walk_forget_rules();
    lt_unlock();
}

void lt_loader_check(void)
{
    for (const struct link_map *map = lt_first_object(); map; map = map->l_next)
        for (const struct lt_hook_family *const *family = families; *family; family++)
            if (lt_object_at((uintptr_t)map->l_ld) == map && awaits_binding(map, *family))
                lt_ledger_trouble(LT_TROUBLE_BINDING, 0, map->l_name);
}

/* The _init function of every object calls this profiling hook if anything defines it. That is after the
 * object is relocated and before its constructors run, under the loader's lock. */
LT_EXPORT void __gmon_start__(void);

void __gmon_start__(void)
{
    const struct link_map *map = lt_object_at((uintptr_t)__builtin_return_address(0));

    lt_process_start();
    if (map && lt_enter()) {
        take_in(map);
        lt_leave();
    }
}

LT_EXPORT int dlclose(void *handle)
{
    int result = REAL(dlclose)(handle);

    if (lt_enter()) {
        forget_unloaded();
        lt_leave();
    }
    return result;
}
