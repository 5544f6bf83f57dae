/* The part of plugin.h that is about repeating a test. */
#include "core/ledger.h"
#include "core/options.h"
#include "hooks/plugin.h"
#include "kinds/python/blocks.h"
#include "kinds/python/tracemalloc.h"
#include "life/boundary.h"
#include "life/rounds.h"
#include "record/handle.h"
#include "scan/census.h"
#include "stack/python/frames.h"
#include "stack/stack.h"

enum {
    MAX_RECYCLED = 1 << 16
};

/* Enters the guard and locks, unless the result is NULL. */
static struct lt_scope *enter_round(uint64_t id)
{
    struct lt_scope *scope;

    if (!lt_enter_locked())
        return NULL;
    if ((scope = lt_scope_by_id(id)) && scope->series)
        return scope;
    lt_leave_locked();
    return NULL;
}

unsigned leaktrail_python_repeat(void)
{
    return *lt_recording ? lt_options.repeat : 0;
}

static void begin_round(uint64_t id, bool is_first)
{
    struct lt_scope *scope;
    struct lt_series *series;

    if (!lt_enter_locked())
        return;
    if ((scope = lt_scope_by_id(id)) && (series = lt_series_named(scope->record->name))) {
        if (is_first)
            lt_series_restart(series);
        lt_round_begin(scope, false);
    }
    lt_leave_locked();
}

void leaktrail_python_first_round(uint64_t id)
{
    begin_round(id, true);
}

uint64_t leaktrail_python_next_round(const char *name)
{
    uint64_t id = lt_boundary_begin(name, LT_BEGIN_ADDED);

    begin_round(id, false);
    return id;
}

int leaktrail_python_follow(unsigned round, int with_stacks)
{
    return !lt_kind_in(&lt_options.kinds, LT_PY_OBJECT) || lt_python_blocks_follow(round, with_stacks);
}

/* The cache of attribute lookups keeps their names alive, and has None in each unused place. Running any
 * Python code would begin to fill it again. */
static void clear_type_cache(void)
{
    unsigned (*clear)(void) = lt_python_symbol("PyType_ClearCache");

    if (clear)
        clear();
}

int leaktrail_python_count(uint64_t id)
{
    const struct lt_handle *handle;

    clear_type_cache();
    const struct lt_scope *scope = enter_round(id);

    if (!scope)
        return 0;
    lt_levels_count(scope->series);
    DL_FOREACH(scope->handles, handle)
        if (lt_handle_counts(handle->record))
            lt_levels_add(scope->series, lt_share_of_handle(handle->record));
    lt_census_take(scope->series);
    unsigned risen = lt_levels_risen(scope->series);
    for (const struct lt_level *level = scope->series->levels; level; level = level->hh.next)
        if (level->is_recycled && lt_level_has_risen(scope->series, level))
            risen |= 1U << LT_SORTS;
    lt_leave_locked();
    return (int)risen;
}

size_t leaktrail_python_references(uint64_t id, const uintptr_t *objects, int64_t *counts, int64_t *rises,
                                   size_t count, size_t *rising, size_t limit)
{
    size_t found = 0;

    clear_type_cache();
    const struct lt_scope *scope = lt_kind_in(&lt_options.kinds, LT_PY_OBJECT) ? enter_round(id) : NULL;

    if (!scope)
        return 0;
    lt_census_references(scope->series, objects, counts, rises, count);
    for (size_t i = 0; scope->series->rounds > LT_WARM_UP_ROUNDS && i < count && found < limit; i++)
        if (rises[i] > 0)
            rising[found++] = i;
    lt_leave_locked();
    return found;
}

/* The adapter knows only the rise, so the level goes on from where it was. */
void leaktrail_python_add_references(uint64_t id, uintptr_t object, int64_t rise, const char *text,
                                     lt_ref stack)
{
    const struct lt_scope *scope = enter_round(id);
    struct lt_level share = {{stack, .kind = LT_PY_OBJECT, .flags = LT_CHANGE_OF_REFERENCES},
                             .example = object};
    struct lt_level *level;

    if (!scope)
        return;
    share.source.type = lt_ledger_string(text);
    level = lt_level_of(scope->series, &share.source);
    share.count = rise + (level && !level->count ? level->count_before : 0);
    lt_levels_add(scope->series, share);
    lt_leave_locked();
}

size_t leaktrail_python_risen(uint64_t id, struct lt_sought *examples, size_t limit)
{
    const struct lt_scope *scope = enter_round(id);
    size_t count = 0;

    if (!scope)
        return 0;
    for (const struct lt_level *level = scope->series->levels; level && count < limit; level = level->hh.next)
        if (level->source.flags && lt_level_has_risen(scope->series, level))
            examples[count++] = (struct lt_sought){level->example,
                                                   level->source.flags & LT_CHANGE_OF_REFERENCES
                                                       ? "reference"
                                                       : lt_kind_name(level->source.kind),
                                                   level->source.stack, level->source.type};
    lt_leave_locked();
    return count;
}

int leaktrail_python_record_round(uint64_t id, unsigned flags, const char *reason)
{
    const struct lt_scope *scope = enter_round(id);

    if (!scope)
        return 0;
    lt_round_record(scope, flags, reason);
    bool goes_on = !scope->series->is_over;
    lt_leave_locked();
    return goes_on;
}

void leaktrail_python_last_round(void)
{
    lt_python_blocks_stop();
}

int leaktrail_python_is_new(uintptr_t object)
{
    if (!lt_enter_memory())
        return 0;
    lt_python_blocks_lock();
    bool is_new = lt_python_block_of(object);
    lt_python_blocks_unlock();
    lt_leave();
    return is_new;
}

void leaktrail_python_tracemalloc(int step)
{
    lt_tracemalloc_step(step);
}

/* The GIL keeps the objects alive until the list does. Appending runs no Python code. */
void leaktrail_python_recycled(void *list)
{
    static uintptr_t objects[MAX_RECYCLED];
    int (*append)(void *, void *) = lt_python_symbol("PyList_Append");

    if (!append || !lt_enter_locked())
        return;
    size_t count = lt_census_recycled(objects, LT_COUNT(objects));
    lt_leave_locked();
    for (size_t i = 0; i < count && append(list, (void *)objects[i]) == 0; i++)
        continue;
}

uint64_t leaktrail_python_frame(const char *file, const char *function, unsigned line)
{
    if (!lt_enter_locked())
        return 0;
    lt_ref ref = lt_python_store_frame((struct lt_python_frame_record){
        .file = lt_ledger_string(file), .function = lt_ledger_string(function), .line = line});
    lt_leave_locked();
    return LT_FRAME(LT_FRAME_PYTHON, ref);
}

lt_ref leaktrail_python_stack(const uint64_t *frames, unsigned count)
{
    if (!lt_enter())
        return 0;
    lt_ref stack = lt_stack_store(frames, count < LT_MAX_FRAMES ? count : LT_MAX_FRAMES);
    lt_leave();
    return stack;
}

void leaktrail_python_move(uintptr_t object, lt_ref stack)
{
    if (lt_enter_locked()) {
        lt_census_move(object, stack);
        lt_leave_locked();
    }
}
