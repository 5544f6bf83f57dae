#include "symbols/origin.h"

#include "interpose/format/known.h"
#include "symbols/names.h"
#include "symbols/owner.h"

static bool path_is_system(const char *path)
{
    return lt_known(LT_BY_PATH, path, LT_IS_SYSTEM);
}

bool module_is_watched(const struct dump *dump, const struct lt_module_record *module)
{
    return module->flags & LT_MODULE_HOOKED ||
           lt_known(LT_BY_LIBRARY, module_stem(dump_string(dump, module->path)), LT_IS_WATCHED);
}

enum origin site_origin_of_module(const struct dump *dump, const struct lt_module_record *module)
{
    const char *path = dump_string(dump, module->path);

    if (module->flags & LT_MODULE_INTERPRETER || lt_known(LT_BY_PATH, path, LT_IS_INTERPRETER))
        return INTERPRETER;
    if (lt_known(LT_BY_FILE_NAME, path, LT_IS_RUNTIME))
        return RUNTIME;
    if (lt_known(LT_BY_FILE_NAME, path, LT_IS_RUNNER))
        return RUNNER;
    return path_is_system(path) || lt_known(LT_BY_LIBRARY, module_stem(path), LT_IS_SYSTEM) ? DEPENDENCY
                                                                                            : PROJECT;
}

enum origin site_origin_of_native(enum origin of_module, const struct frame *frame)
{
    if (lt_known(LT_BY_FUNCTION, frame->name, LT_IS_RUNNER))
        return RUNNER;
    if (lt_known(LT_BY_FUNCTION, frame->name, LT_IS_RUNTIME) ||
        lt_known(LT_BY_SOURCE, frame->file, LT_IS_RUNTIME))
        return RUNTIME;
    return of_module == PROJECT && lt_known(LT_BY_SOURCE, frame->file, LT_IS_SYSTEM) ? DEPENDENCY : of_module;
}

enum origin site_origin_of_go(enum origin of_module, const struct frame *frame)
{
    if (lt_known(LT_BY_GO_FUNCTION, frame->name, LT_IS_RUNNER))
        return RUNNER;
    return lt_known(LT_BY_GO_FUNCTION, frame->name, LT_IS_RUNTIME) ? RUNTIME : of_module;
}

enum origin site_origin_of_python(const char *file)
{
    bool in_package = lt_known(LT_BY_PATH, file, LT_IS_PYTHON_PACKAGE);

    if (lt_known(LT_BY_PYTHON_FILE, file, LT_IS_RUNNER))
        return RUNNER;
    if (!in_package && lt_known(LT_BY_PYTHON_FILE, file, LT_IS_PYTHON_TEST))
        return PROJECT;
    if (path_is_system(file) || lt_known(LT_BY_PYTHON_FILE, file, LT_IS_SYSTEM) ||
        (!in_package && lt_known(LT_BY_PYTHON_FILE, file, LT_IS_PYTHON_LIBRARY)))
        return DEPENDENCY;
    return PROJECT;
}

static enum origin by_owner(enum origin site_origin, bool is_project)
{
    return site_origin != PROJECT && site_origin != DEPENDENCY ? site_origin
           : is_project                                        ? PROJECT
                                                               : DEPENDENCY;
}

enum origin origin_of_module(const struct dump *dump, const struct lt_module_record *module)
{
    static struct map known;
    enum origin **origin = (enum origin **)MAP_PLACE(&known, module);

    if (!*origin)
        *origin = COPY(
            (enum origin){by_owner(site_origin_of_module(dump, module), module_is_project(dump, module))});
    return **origin;
}

enum origin origin_of_python(const char *file)
{
    return by_owner(site_origin_of_python(file), path_is_project(file));
}

void frame_find_origin(struct frame *frame)
{
    bool is_from_header = !frame->python && lt_known(LT_BY_SOURCE, frame->file, LT_IS_SYSTEM);

    frame->origin = by_owner(frame->site_origin,
                             !is_from_header && path_is_project(frame->python ? frame->file : frame->module));
}

bool frame_starts_tests(const struct frame *frame)
{
    enum lt_known_trait trait = frame->site_origin == RUNNER ? LT_IS_TEST_STARTER : LT_IS_THREAD_STARTER;

    if (!frame->python)
        return frame->site_origin == RUNNER;
    return (frame->site_origin == RUNNER || frame->site_origin == DEPENDENCY) &&
           (lt_known(LT_BY_PYTHON_FILE, frame->file, trait) ||
            lt_known(LT_BY_PYTHON_FUNCTION, frame->name, trait));
}
