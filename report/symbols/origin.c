#include "symbols/origin.h"

#include <fnmatch.h>

#include "base/text.h"

static bool matches_any(const char *text, const char *const *patterns)
{
    for (; text && *patterns; patterns++)
        if (fnmatch(*patterns, text, FNM_NOESCAPE) == 0)
            return true;
    return false;
}

#define MATCHES(text, ...) matches_any(text, (const char *const[]){__VA_ARGS__, NULL})

bool is_system_path(const char *path)
{
    return MATCHES(path, "/usr/bin/*", "/usr/sbin/*", "/usr/lib/*", "/usr/lib64/*", "/usr/libexec/*",
                   "/usr/share/*", "/bin/*", "/sbin/*", "/lib/*", "/lib64/*", "linux-vdso*");
}

static bool is_cuda_driver(const char *path)
{
    return MATCHES(base_name(path), "libcuda.so*", "libnvidia-*");
}

bool is_cuda_runtime(const char *path)
{
    return MATCHES(base_name(path), "libcudart[.-]*");
}

bool keeps_own_resources(const char *path)
{
    return MATCHES(base_name(path), "librdmacm[.-]*", "libucp[.-]*", "libfabric[.-]*", "lib*-fi.so*") ||
           is_cuda_driver(path);
}

bool is_fabric_library(const struct dump *dump, const struct lt_module_record *module)
{
    const char *path = dump_string(dump, module->path);

    return module->flags & LT_MODULE_HOOKED || keeps_own_resources(path) ||
           MATCHES(base_name(path), "libibverbs[.-]*", "lib*-rdmav*.so", "libmlx[45][.-]*", "libefa[.-]*",
                   "libuc[mst][._-]*");
}

enum origin module_origin(const struct dump *dump, const struct lt_module_record *module)
{
    const char *path = dump_string(dump, module->path);

    if (module->flags & LT_MODULE_INTERPRETER || MATCHES(path, "*/lib-dynload/*", "*/libffi[.-]*"))
        return INTERPRETER;
    if (MATCHES(base_name(path), "libc.so*", "ld-linux*", "libstdc++.so*", "libc++.so*", "libc++abi.so*",
                "libgcc_s.so*"))
        return RUNTIME;
    if (MATCHES(base_name(path), "libgtest.so*", "libgtest_main.so*", "libgmock.so*", "libgmock_main.so*"))
        return RUNNER;
    return is_system_path(path) || is_cuda_driver(path) || is_cuda_runtime(path) ? SYSTEM : PROJECT;
}

enum origin native_origin(enum origin of_module, const struct frame *frame)
{
    if (MATCHES(frame->name, "testing::*"))
        return RUNNER;
    if (MATCHES(frame->name, "std::*", "__gnu_cxx::*", "_start") ||
        MATCHES(frame->file, "*/include/c++/*", "/usr/include/*bits/*"))
        return RUNTIME;
    return of_module == PROJECT && MATCHES(frame->file, "/usr/include/*") ? SYSTEM : of_module;
}

/* Only the standard library may have these import paths. */
enum origin go_origin(enum origin of_module, const struct frame *frame)
{
    if (MATCHES(frame->name, "testing.*"))
        return RUNNER;
    if (MATCHES(frame->name, "runtime[./]*", "syscall.*", "internal/*", "os[./]*", "net[./]*", "io[./]*"))
        return RUNTIME;
    return of_module;
}

enum origin python_origin(const char *file)
{
    if (MATCHES(file, "*/_pytest/*", "*/pluggy/*", "*/pytest_asyncio/*", "*/share/leaktrail/python/*",
                "*/lib*/python3*/unittest/[!t]*"))
        return RUNNER;
    /* CPython's own tests are somebody's project, though they live in the standard library. */
    if (MATCHES(file, "*/lib*/python3*/test/*") && !strstr(file, "-packages/"))
        return PROJECT;
    if (is_system_path(file) || MATCHES(file, "<frozen *", "*/backports/asyncio/runner/*") ||
        (MATCHES(file, "*/lib*/python3.*/*") && !strstr(file, "-packages/")))
        return SYSTEM;
    return PROJECT;
}

bool starts_tests(const struct frame *frame)
{
    if (!frame->python)
        return frame->origin == RUNNER;
    if (frame->origin == RUNNER)
        return MATCHES(frame->file, "*/pluggy/*", "*/unittest/suite.py") ||
               MATCHES(frame->name, "TestCase.run");
    return frame->origin == SYSTEM && (MATCHES(frame->name, "Thread.run", "Thread._bootstrap*",
                                               "BaseProcess.run", "BaseProcess._bootstrap") ||
                                       MATCHES(frame->file, "<frozen runpy>", "*/runpy.py"));
}
