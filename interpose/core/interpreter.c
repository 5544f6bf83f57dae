#include "stack/python/frames.h"

static const struct link_map *interpreter;
static uintptr_t interpreter_address;

void lt_python_notice(const struct link_map *map)
{
    /* Python 2 lacks this one. */
    if (interpreter || !lt_find_symbol(map, "PyUnicode_DecodeFSDefault"))
        return;
    interpreter = map;
    interpreter_address = (uintptr_t)map->l_ld;
    lt_python_frames_bind();
    lt_python_arenas_bind();
}

void lt_python_check_still_loaded(void)
{
    if (interpreter && lt_object_at(interpreter_address) != interpreter) {
        interpreter = NULL;
        lt_python_frames_bind();
    }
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
