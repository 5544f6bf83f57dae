#include "core/libraries.h"

#include "core/index.h"

static struct lt_index has_hooks; /* by link map */
static uintptr_t interpreter_address;

const struct link_map *lt_interpreter;
struct lt_range lt_interpreter_range;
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
    const struct link_map *before = lt_interpreter;

    if (!loaded && lt_interpreter && lt_dso_at(interpreter_address) != lt_interpreter)
        lt_interpreter = NULL;
    /* Python 2 lacks this symbol. */
    if (loaded && !lt_interpreter && lt_find_symbol(loaded, "PyUnicode_DecodeFSDefault")) {
        struct lt_image image;

        lt_interpreter_range = lt_image_of(loaded, &image) ? image.range : (struct lt_range){0};
        lt_interpreter = loaded;
        interpreter_address = (uintptr_t)loaded->l_ld;
    }
    return lt_interpreter != before;
}

bool lt_python_is_interpreter(const struct link_map *map)
{
    return map == lt_interpreter;
}

void *lt_python_symbol(const char *name)
{
    return lt_interpreter ? lt_symbol_in(lt_interpreter, name) : NULL;
}
