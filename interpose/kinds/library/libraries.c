#include "kinds/library/libraries.h"

#include "core/ledger.h"
#include "core/options.h"
#include "core/pool.h"
#include "format/ipc.h"
#include "format/known.h"
#include "os/libc.h"
#include "record/globals.h"
#include "record/handle.h"
#include "stack/context.h"

enum {
    MAX_LOADED = 1 << 16,
    NAME_SIZE = 256,
};

/* One call of dlopen, and so one count on the object. */
struct opening {
    const struct link_map *map;    /* NULL until the call has been matched */
    const struct link_map *before; /* what the name matched before the call */
    uint32_t thread;
    uint64_t file;        /* the identity of what a path names */
    char name[NAME_SIZE]; /* what the loader was to search for, if it was no path */
    struct lt_handle handle;
    struct opening *prev, *next;
};

static struct opening *pending, *held; /* the latest first */

static bool is_named(const struct opening *opening, const char *path)
{
    const char *slash = strrchr(path, '/');

    return *opening->name ? strcmp(slash ? slash + 1 : path, opening->name) == 0
                          : slash && lt_file_identity(lt_ipc_kernel, AT_FDCWD, path) == opening->file;
}

/* Another thread may be changing the loader's list, so everything is read by copying. */
static const struct link_map *find_loaded(const struct opening *opening)
{
    static char path[PATH_MAX];
    const struct link_map *map = lt_first_dso();
    struct link_map copy;

    for (size_t i = 0;
         i < MAX_LOADED && map && lt_copy_safely(&copy, (uintptr_t)map, sizeof copy) == sizeof copy;
         i++, map = copy.l_next) {
        path[lt_copy_safely(path, (uintptr_t)copy.l_name, sizeof path - 1)] = '\0';
        if (is_named(opening, path))
            return map;
    }
    return NULL;
}

/* A search can fail although a file of that name has been loaded by its path, unless that is its soname. */
static bool was_found_by_search(const struct opening *opening, const struct link_map *map)
{
    const struct opening *other;
    uintptr_t soname = lt_dynamic_value(map, DT_SONAME);

    DL_FOREACH(held, other)
        if (other->map == map && strcmp(other->name, opening->name) == 0)
            return true;
    return map != opening->before ||
           (soname && strcmp((const char *)lt_dynamic_address(map, DT_STRTAB) + soname, opening->name) == 0);
}

/* With `thread`, only that one's calls, which have returned or are running constructors. */
static void match_pending(uint32_t thread)
{
    struct opening *opening, *next;

    DL_FOREACH_SAFE(pending, opening, next) {
        if (thread && opening->thread != thread)
            continue;
        const struct link_map *map = find_loaded(opening);
        DL_DELETE(pending, opening);
        if (map && (!*opening->name || was_found_by_search(opening, map))) {
            opening->map = map;
            lt_handle_publish(&opening->handle);
            DL_PREPEND(held, opening);
        } else {
            lt_handle_discard(&opening->handle);
            lt_free(opening, sizeof *opening);
        }
    }
}

/* Python never closes a library, and gives a script no way to. */
static bool is_pythons_call(lt_ref stack)
{
    const struct lt_stack_record *frames = lt_stack_record_at(stack);

    if (!lt_python_is_loaded() || !lt_frame_count(frames))
        return false;
    const struct link_map *caller = lt_dso_at(LT_FRAME_VALUE(lt_frame_at(frames, 0)));
    return LT_FRAME_TAG(lt_frame_at(frames, 0)) == LT_FRAME_PYTHON || lt_python_is_interpreter(caller) ||
           (caller && lt_known(LT_BY_PATH, caller->l_name, LT_IS_INTERPRETER));
}

void lt_library_opening(const char *name, const char *call)
{
    struct opening *opening;

    if (!name || !*name || !lt_kind_in(&lt_options.kinds, LT_LIBRARY) || !lt_enter())
        return;
    struct lt_origin origin = {call, lt_stack_merged()};
    lt_lock();
    match_pending(lt_self_id());
    if (!is_pythons_call(origin.stack) && (opening = lt_alloc(sizeof *opening))) {
        opening->thread = lt_self_id();
        if (strchr(name, '/')) {
            opening->file = lt_file_identity(lt_ipc_kernel, AT_FDCWD, name) | 1;
        } else {
            lt_format(opening->name, sizeof opening->name, "%s", name);
            opening->before = find_loaded(opening);
        }
        lt_handle_describe_path(lt_handle_begin(&opening->handle, LT_LIBRARY, 0, origin), name);
        DL_APPEND(pending, opening);
    }
    lt_leave_locked();
}

static void release(struct opening *opening, const char *call)
{
    lt_handle_release(&opening->handle, call);
    DL_DELETE(held, opening);
    lt_free(opening, sizeof *opening);
}

/* The counts on one object are alike, and the latest is taken to be the one that goes. */
void lt_library_closing(const struct link_map *map)
{
    struct opening *opening;

    if (!lt_enter_locked())
        return;
    match_pending(lt_self_id());
    DL_SEARCH_SCALAR(held, opening, map, map);
    if (!opening) {
        match_pending(0); /* another thread has opened it */
        DL_SEARCH_SCALAR(held, opening, map, map);
    }
    if (opening)
        release(opening, "dlclose");
    lt_leave_locked();
}

static void match_all(void)
{
    match_pending(0);
}

static bool globals_point_into(const struct link_map *map, struct lt_range range)
{
    struct lt_image image;

    for (size_t i = 0; lt_image_of(map, &image) && i < image.segment_count; i++)
        if (image.segments[i].p_type == PT_LOAD && image.segments[i].p_flags & PF_W &&
            lt_count_words_within(map->l_addr + image.segments[i].p_vaddr, image.segments[i].p_memsz, range,
                                  sizeof(void *)))
            return true;
    return false;
}

/* The program still has the handle, or still uses the library through an address in it. The loader's own
 * pointers do not count. */
static bool is_kept(const struct lt_image *library, const struct lt_reached *reached)
{
    const struct lt_range handle = {(uintptr_t)library->map, (uintptr_t)library->map + 1};

    for (const struct link_map *map = lt_first_dso(); map; map = map->l_next)
        if (map != library->map && map != lt_own_dso() && !lt_is_glibc(map) && !lt_is_loader(map) &&
            (globals_point_into(map, handle) || globals_point_into(map, library->range)))
            return true;
    return reached->pointer(handle) || reached->pointer(library->range);
}

static void flag_kept(const struct lt_reached *reached)
{
    struct opening *opening, *next, *other;
    struct lt_image image;

    DL_FOREACH_SAFE(held, opening, next) {
        const struct link_map *map = lt_first_dso();

        while (map && map != opening->map)
            map = map->l_next;
        DL_SEARCH_SCALAR(held, other, map, opening->map);
        if (!map || !lt_image_of(map, &image))
            release(opening, NULL);
        else if (other != opening ? other->handle.record->flags & LT_REACHABLE : is_kept(&image, reached))
            opening->handle.record->flags |= LT_REACHABLE;
    }
}

static void after_fork(void)
{
    pending = held = NULL;
}

const struct lt_tracker lt_library_tracker = {
    .after_fork = after_fork,
    .reconcile = match_all,
    .after_scan = flag_kept,
};
