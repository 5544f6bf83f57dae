#include "core/libraries.h"

#include "core/index.h"

static struct lt_index has_hooks; /* by link map */
static const struct link_map *interpreter;
static uintptr_t interpreter_address;

bool lt_family_loaded[LT_FAMILY_COUNT], lt_any_library_loaded;

void lt_library_set_flags(const struct link_map *map, unsigned flags)
{
    lt_any_library_loaded |= flags;
    if (flags || lt_library_flags(map))
        lt_index_put(&has_hooks, (uintptr_t)map, flags);
}

unsigned lt_library_flags(const struct link_map *map)
{
    return (unsigned)lt_index_get(&has_hooks, (uintptr_t)map);
}

bool lt_is_library_code(uintptr_t address)
{
    const struct link_map *map = lt_dso_at(address);

    return map && (map->l_ld == _DYNAMIC || lt_index_get(&has_hooks, (uintptr_t)map));
}

bool lt_python_update(const struct link_map *loaded)
{
    const struct link_map *before = interpreter;

    if (!loaded && interpreter && lt_dso_at(interpreter_address) != interpreter)
        interpreter = NULL;
    /* Python 2 lacks this symbol. */
    if (loaded && !interpreter && lt_find_symbol(loaded, "PyUnicode_DecodeFSDefault")) {
        interpreter = loaded;
        interpreter_address = (uintptr_t)loaded->l_ld;
    }
    return interpreter != before;
}

bool lt_python_is_loaded(void)
{
    return interpreter != NULL;
}

bool lt_python_is_interpreter(const struct link_map *map)
{
    return map == interpreter;
}

void *lt_python_symbol(const char *name)
{
    return interpreter ? lt_symbol_in(interpreter, name) : NULL;
}
