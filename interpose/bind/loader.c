/* A family is bound when its library loads, by pointing the library's own symbol table at the hooks. From
 * then on every route finds them: lazy binding, RTLD_LOCAL and RTLD_DEEPBIND users, dlsym and dlvsym. We
 * export none of its names, so an absent library still looks absent. */
#include "bind/loader.h"

#include <dlfcn.h>

#include "bind/hook.h"
#include "bind/patch.h"
#include "core/index.h"
#include "core/ledger.h"
#include "core/options.h"
#include "core/pool.h"
#include "hooks/operators.h"
#include "kinds/heap/heap.h"
#include "life/process.h"
#include "os/arch.h"
#include "os/libc.h"
#include "stack/modules.h"
#include "stack/python/frames.h"
#include "stack/trace.h"

/* A table is missing if its family was left out of the build. */
#define WEAK __attribute__((weak, visibility("hidden")))
extern const struct lt_hook_table lt_verbs_hooks WEAK, lt_mlx4_hooks WEAK, lt_mlx5_hooks WEAK,
    lt_efa_hooks WEAK, lt_rdmacm_hooks WEAK, lt_ucx_hooks WEAK, lt_libfabric_hooks WEAK, lt_cuda_hooks WEAK;

static const struct library {
    const char *marker; /* a hooked symbol by which it is known, whatever the file is called */
    enum lt_family family;
    const struct lt_hook_table *table;
} libraries[] = {
    {"ibv_open_device", LT_FAMILY_VERBS, &lt_verbs_hooks},
    {"mlx4dv_create_qp", LT_FAMILY_VERBS, &lt_mlx4_hooks},
    {"mlx5dv_create_cq", LT_FAMILY_VERBS, &lt_mlx5_hooks},
    {"efadv_create_driver_qp", LT_FAMILY_VERBS, &lt_efa_hooks},
    {"rdma_create_id", LT_FAMILY_RDMACM, &lt_rdmacm_hooks},
    {"ucp_init_version", LT_FAMILY_UCX, &lt_ucx_hooks},
    {"fi_getinfo", LT_FAMILY_LIBFABRIC, &lt_libfabric_hooks},
    {"cuInit", LT_FAMILY_CUDA, &lt_cuda_hooks},
};

static bool seen[LT_FAMILY_COUNT];
static struct lt_index bound; /* from a link map to whether it has hooks */

struct redirection {
    uintptr_t real, hooked;
    const char *name; /* if set, other names for the same address are left alone */
};

static const char *name_of(const struct link_map *map, const Elf64_Rela *entry)
{
    const Elf64_Sym *symbols = lt_dynamic_address(map, DT_SYMTAB);

    return (const char *)lt_dynamic_address(map, DT_STRTAB) + symbols[ELF64_R_SYM(entry->r_info)].st_name;
}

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
                if (*slot == redirections[i].real &&
                    (!redirections[i].name || lt_same_name(redirections[i].name, name_of(image->map, entry))))
                    lt_patch(image, slot, redirections[i].hooked);
        }
    }
}

struct redirections {
    struct redirection *items;
    size_t count, capacity;
};

static void bind_symbol(const struct lt_image *image, Elf64_Sym *symbol, const struct lt_hook *hook,
                        struct redirections *list)
{
    struct redirection *items = lt_grow(list->items, &list->capacity, list->count + 1, sizeof *items);
    uintptr_t real = image->map->l_addr + symbol->st_value;

    if (!items)
        return;
    list->items = items;
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC) {
        lt_ledger_trouble(LT_TROUBLE_BINDING, 0, hook->name);
        return;
    }
    items[list->count] = (struct redirection){real, (uintptr_t)lt_hooked(hook, (void *)real), NULL};
    lt_patch(image, &symbol->st_value, items[list->count++].hooked - image->map->l_addr);
}

static void redirect_everywhere(const struct redirection *redirections, size_t count)
{
    struct lt_image image;

    for (const struct link_map *map = lt_first_object(); map && count; map = map->l_next)
        if (lt_image_of(map, &image))
            redirect(&image, redirections, count);
}

static void bind_library(const struct link_map *library, const struct lt_hook_table *table)
{
    struct redirections list = {0};
    struct lt_image image;
    Elf64_Sym *symbol;

    if (!lt_image_of(library, &image))
        return;
    if (table->fill)
        table->fill();
    for (const struct lt_hook *hook = table->hooks; hook < table->hooks + table->count; hook++) {
        if (hook->versions != LT_OLD_VERSIONS && (symbol = lt_find_symbol(library, hook->name)))
            bind_symbol(&image, symbol, hook, &list);
        for (unsigned old = 1; hook->versions && (symbol = lt_find_version(library, hook->name, old)); old++)
            bind_symbol(&image, symbol, hook, &list);
    }
    redirect_everywhere(list.items, list.count);
    lt_free(list.items, list.capacity * sizeof *list.items);
}

/* Blocks from the allocator's own operator new would be unknown, and all that they point to would look lost.
 */
static void bind_operators(const struct link_map *allocator)
{
    struct redirection redirections[LT_MAX_OPERATORS];
    struct lt_image image;
    size_t count = 0;

    if (!lt_image_of(allocator, &image))
        return;
    for (const struct lt_operator *entry = lt_operators; entry < lt_operators + LT_MAX_OPERATORS; entry++) {
        Elf64_Sym *symbol = lt_find_symbol(allocator, entry->name);
        void *real = lt_symbol_in(allocator, entry->name);

        if (!real || real == entry->hook || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        if (entry->real)
            *entry->real = real;
        redirections[count++] = (struct redirection){(uintptr_t)real, (uintptr_t)entry->hook, entry->name};
        lt_patch(&image, &symbol->st_value, (uintptr_t)entry->hook - allocator->l_addr);
    }
    redirect_everywhere(redirections, count);
}

static bool awaits_binding(const struct link_map *map, const struct library *library)
{
    const void *marker = lt_symbol_in(map, library->marker);

    return marker && !lt_is_hooked(marker);
}

void lt_loader_blind_spot(enum lt_blind_spot_reason reason, enum lt_family family, const char *path)
{
    static struct lt_index noted;
    struct lt_blind_spot_record record = {.path = lt_ledger_string(path), .reason = reason, .family = family};
    uint64_t key = lt_hash(lt_ledger->started, &record, sizeof record) | 1;

    lt_lock();
    if (!lt_index_get(&noted, key))
        lt_ledger_append(LT_BLIND_SPOT, &record, sizeof record, NULL);
    lt_index_put(&noted, key, true);
    lt_unlock();
}

bool lt_loader_has(enum lt_family family)
{
    return seen[family];
}

bool lt_is_library_code(uintptr_t address)
{
    const struct link_map *map = lt_object_at(address);

    return map && (map->l_ld == _DYNAMIC || lt_index_get(&bound, (uintptr_t)map));
}

static void take_in(const struct link_map *map)
{
    bool hooked = false;

    lt_lock();
    lt_python_notice(map);
    if (lt_modules_prune(map))
        lt_walk_forget_rules();
    for (const struct library *library = libraries; library < libraries + LT_COUNT(libraries); library++) {
        if (!lt_find_symbol(map, library->marker))
            continue;
        hooked = map != lt_first_object();
        seen[library->family] |= hooked;
        if (!library->table)
            lt_loader_blind_spot(LT_NOT_BUILT, library->family, map->l_name);
        else if (awaits_binding(map, library))
            bind_library(map, library->table);
    }
    if (hooked || lt_index_get(&bound, (uintptr_t)map))
        lt_index_put(&bound, (uintptr_t)map, hooked);
    lt_unlock();
}

void lt_loader_start(void)
{
    if (lt_heap_tracked && lt_heap_foreign)
        bind_operators(lt_object_defining(lt_own_object()->l_next, "malloc"));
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

static void check(const struct link_map *map)
{
    for (const struct library *library = libraries; library < libraries + LT_COUNT(libraries); library++)
        if (library->table && lt_family_in(&lt_options.kinds, library->family) &&
            awaits_binding(map, library))
            lt_ledger_trouble(LT_TROUBLE_BINDING, 0, map->l_name);
}

void lt_loader_check(void)
{
    for (const struct link_map *map = lt_first_object(); map; map = map->l_next)
        if (lt_object_at((uintptr_t)map->l_ld) == map)
            check(map);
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
    int result;

    /* A handle is the object's link map. This is the last chance to notice that it was never hooked. */
    if (lt_enter()) {
        const struct link_map *map = handle;

        if (lt_readable((uintptr_t)&map->l_ld) && lt_object_at((uintptr_t)map->l_ld) == map)
            check(map);
        lt_leave();
    }
    result = REAL(dlclose)(handle);
    if (lt_enter()) {
        forget_unloaded();
        lt_leave();
    }
    return result;
}
