#include "symbols/origin.h"

#include "interpose/format/known.h"

bool path_is_system(const char *path)
{
    return lt_known(LT_BY_PATH, path, LT_IS_SYSTEM);
}

bool module_is_fabric(const struct dump *dump, const struct lt_module_record *module)
{
    return module->flags & LT_MODULE_HOOKED ||
           lt_known(LT_BY_FILE_NAME, dump_string(dump, module->path), LT_IS_FABRIC);
}

enum origin origin_of_module(const struct dump *dump, const struct lt_module_record *module)
{
    const char *path = dump_string(dump, module->path);

    if (module->flags & LT_MODULE_INTERPRETER || lt_known(LT_BY_PATH, path, LT_IS_INTERPRETER))
        return INTERPRETER;
    if (lt_known(LT_BY_FILE_NAME, path, LT_IS_RUNTIME))
        return RUNTIME;
    if (lt_known(LT_BY_FILE_NAME, path, LT_IS_RUNNER))
        return RUNNER;
    return path_is_system(path) || lt_known(LT_BY_FILE_NAME, path, LT_IS_SYSTEM) ? SYSTEM : PROJECT;
}

enum origin origin_of_native(enum origin of_module, const struct frame *frame)
{
    if (lt_known(LT_BY_FUNCTION, frame->name, LT_IS_RUNNER))
        return RUNNER;
    if (lt_known(LT_BY_FUNCTION, frame->name, LT_IS_RUNTIME) ||
        lt_known(LT_BY_SOURCE, frame->file, LT_IS_RUNTIME))
        return RUNTIME;
    return of_module == PROJECT && lt_known(LT_BY_SOURCE, frame->file, LT_IS_SYSTEM) ? SYSTEM : of_module;
}

enum origin origin_of_go(enum origin of_module, const struct frame *frame)
{
    if (lt_known(LT_BY_GO_FUNCTION, frame->name, LT_IS_RUNNER))
        return RUNNER;
    return lt_known(LT_BY_GO_FUNCTION, frame->name, LT_IS_RUNTIME) ? RUNTIME : of_module;
}

enum origin origin_of_python(const char *file)
{
    bool in_package = lt_known(LT_BY_PATH, file, LT_IS_PYTHON_PACKAGE);

    if (lt_known(LT_BY_PYTHON_FILE, file, LT_IS_RUNNER))
        return RUNNER;
    if (!in_package && lt_known(LT_BY_PYTHON_FILE, file, LT_IS_PYTHON_TEST))
        return PROJECT;
    if (path_is_system(file) || lt_known(LT_BY_PYTHON_FILE, file, LT_IS_SYSTEM) ||
        (!in_package && lt_known(LT_BY_PYTHON_FILE, file, LT_IS_PYTHON_LIBRARY)))
        return SYSTEM;
    return PROJECT;
}

bool frame_starts_tests(const struct frame *frame)
{
    enum lt_known_trait trait = frame->origin == RUNNER ? LT_IS_TEST_STARTER : LT_IS_THREAD_STARTER;

    if (!frame->python)
        return frame->origin == RUNNER;
    return (frame->origin == RUNNER || frame->origin == SYSTEM) &&
           (lt_known(LT_BY_PYTHON_FILE, frame->file, trait) ||
            lt_known(LT_BY_PYTHON_FUNCTION, frame->name, trait));
}
