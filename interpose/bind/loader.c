/* A family is bound when its library loads, by pointing the library's own symbol table at the hooks. From
 * then on every route finds them: lazy binding, RTLD_LOCAL and RTLD_DEEPBIND users, dlsym and dlvsym. We
 * export none of its names, so an absent library still looks absent. */
#include "bind/loader.h"

#include "bind/hook.h"
#include "bind/patch.h"
#include "bind/pymem.h"
#include "core/ledger.h"
#include "core/options.h"
#include "core/pool.h"
#include "kinds/heap/heap.h"
#include "record/blind_spot.h"
#include "stack/caller.h"
#include "stack/python/frames.h"
#include "stack/stack.h"

static const struct lt_library *libraries;

struct redirections {
    struct lt_redirection *items;
    size_t count, capacity;
};

static void bind_symbol(const struct lt_image *image, Elf64_Sym *symbol, const struct lt_hook *hook,
                        struct redirections *list)
{
    struct lt_redirection *items = lt_grow(list->items, &list->capacity, list->count + 1, sizeof *items);
    uintptr_t real = image->map->l_addr + symbol->st_value;

    if (!items)
        return;
    list->items = items;
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC) {
        lt_ledger_trouble(LT_TROUBLE_BINDING, 0, hook->name);
        return;
    }
    items[list->count] =
        (struct lt_redirection){real, (uintptr_t)lt_hooked(hook, (void *)real), .name = NULL};
    lt_patch(image, &symbol->st_value, items[list->count++].hooked - image->map->l_addr);
}

static void bind_library(const struct link_map *library, const struct lt_hook_table *table)
{
    struct redirections list = {0};
    struct lt_image image;
    Elf64_Sym *symbol;

    if (!lt_image_of(library, &image))
        return;
    if (table->fill && !table->hooks->name)
        table->fill();
    for (const struct lt_hook *hook = table->hooks; hook < table->hooks + table->count; hook++) {
        if (hook->versions != LT_OLD_VERSIONS && (symbol = lt_find_symbol(library, hook->name)))
            bind_symbol(&image, symbol, hook, &list);
        for (unsigned old = 1; hook->versions && (symbol = lt_find_version(library, hook->name, old)); old++)
            bind_symbol(&image, symbol, hook, &list);
        for (const char *const *spelling = table->spellings; spelling && *spelling; spelling++) {
            char name[64];

            lt_format(name, sizeof name, *spelling, hook->name);
            if ((symbol = lt_find_symbol(library, name)))
                bind_symbol(&image, symbol, hook, &list);
        }
    }
    lt_redirect_everywhere(list.items, list.count);
    lt_free(list.items, list.capacity * sizeof *list.items);
}

/* Blocks from another allocator's operator new would be unknown, and all that they point to would look lost.
 */
static void bind_operators(const struct link_map *allocator, const struct lt_operator *operators)
{
    struct lt_redirection redirections[LT_MAX_OPERATORS];
    struct lt_image image;
    size_t count = 0;

    if (!lt_image_of(allocator, &image))
        return;
    for (const struct lt_operator *entry = operators; entry < operators + LT_MAX_OPERATORS; entry++) {
        Elf64_Sym *symbol = lt_find_symbol(allocator, entry->name);
        void *real = lt_symbol_in(allocator, entry->name);

        if (!real || real == entry->hook || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        if (entry->real)
            *entry->real = real;
        redirections[count++] =
            (struct lt_redirection){(uintptr_t)real, (uintptr_t)entry->hook, .name = entry->name};
        lt_patch(&image, &symbol->st_value, (uintptr_t)entry->hook - allocator->l_addr);
    }
    lt_redirect_everywhere(redirections, count);
}

static bool awaits_binding(const struct link_map *map, const struct lt_library *library)
{
    const void *marker = lt_symbol_in(map, library->marker);

    return marker && !lt_is_own_code((uintptr_t)marker);
}

void lt_loader_loaded(const struct link_map *map)
{
    unsigned flags = 0;

    lt_lock();
    if (lt_python_update(map))
        lt_python_frames_bind();
    if (lt_stacks_prune(map))
        lt_callers_forget();
    lt_pymem_bind(map);
    for (const struct lt_library *library = libraries; library->marker; library++) {
        if (!lt_find_symbol(map, library->marker))
            continue;
        if (map != lt_first_dso())
            flags = LT_MODULE_HOOKED | (library->is_plugin ? LT_MODULE_PLUGIN : 0);
        if (library->is_plugin)
            continue;
        lt_family_loaded[library->family] |= flags;
        if (!library->table)
            lt_blind_spot(LT_NOT_BUILT, library->family, map->l_name);
        else if (awaits_binding(map, library))
            bind_library(map, library->table);
    }
    lt_library_set_flags(map, flags);
    lt_unlock();
}

void lt_loader_start(const struct lt_library *watched, const struct lt_operator *operators)
{
    libraries = watched;
    if (lt_heap_tracked && lt_heap_foreign)
        bind_operators(lt_dso_defining(lt_own_dso()->l_next, "malloc"), operators);
    for (const struct link_map *map = lt_first_dso(); map; map = map->l_next)
        lt_loader_loaded(map);
}

void lt_loader_unloaded(void)
{
    lt_lock();
    if (lt_python_update(NULL))
        lt_python_frames_bind();
    lt_hooks_prune();
    if (lt_stacks_prune(NULL))
        lt_callers_forget();
    lt_unlock();
}

void lt_loader_check(const struct link_map *map)
{
    if (lt_dso_at((uintptr_t)map->l_ld) != map)
        return;
    for (const struct lt_library *library = libraries; library->marker; library++)
        if (library->table && lt_family_in(&lt_options.kinds, library->family) &&
            awaits_binding(map, library))
            lt_ledger_trouble(LT_TROUBLE_BINDING, 0, map->l_name);
}
