/* Descriptors that are opened by name. The 64-bit and fortified names are reported as the plain ones. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>

#include "kinds/fd/descriptors.h"
#include "os/libc.h"
#include "record/thread.h"

/* The headers declare these only under _FORTIFY_SOURCE. */
int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);
int __openat_2(int directory, const char *path, int flags);
int __openat64_2(int directory, const char *path, int flags);

/* The caller may not read on from `rest`: on some processors this gets a copy of it. */
static mode_t mode_from(int flags, va_list rest)
{
    return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
}

LT_EXPORT int open(const char *path, int flags, ...)
{
    va_list rest;
    mode_t mode;

    va_start(rest, flags);
    mode = mode_from(flags, rest);
    va_end(rest);
    LT_IN_FLIGHT("open");
    return lt_fd_opened(REAL(open)(path, flags, mode), "open", path);
}

LT_EXPORT int open64(const char *path, int flags, ...)
{
    va_list rest;
    mode_t mode;

    va_start(rest, flags);
    mode = mode_from(flags, rest);
    va_end(rest);
    LT_IN_FLIGHT("open");
    return lt_fd_opened(REAL(open64)(path, flags, mode), "open", path);
}

LT_EXPORT int openat(int directory, const char *path, int flags, ...)
{
    va_list rest;
    mode_t mode;

    va_start(rest, flags);
    mode = mode_from(flags, rest);
    va_end(rest);
    LT_IN_FLIGHT("openat");
    return lt_fd_opened(REAL(openat)(directory, path, flags, mode), "openat", path);
}

LT_EXPORT int openat64(int directory, const char *path, int flags, ...)
{
    va_list rest;
    mode_t mode;

    va_start(rest, flags);
    mode = mode_from(flags, rest);
    va_end(rest);
    LT_IN_FLIGHT("openat");
    return lt_fd_opened(REAL(openat64)(directory, path, flags, mode), "openat", path);
}

LT_EXPORT int __open_2(const char *path, int flags)
{
    LT_IN_FLIGHT("open");
    return lt_fd_opened(REAL(__open_2)(path, flags), "open", path);
}

LT_EXPORT int __open64_2(const char *path, int flags)
{
    LT_IN_FLIGHT("open");
    return lt_fd_opened(REAL(__open64_2)(path, flags), "open", path);
}

LT_EXPORT int __openat_2(int directory, const char *path, int flags)
{
    LT_IN_FLIGHT("openat");
    return lt_fd_opened(REAL(__openat_2)(directory, path, flags), "openat", path);
}

LT_EXPORT int __openat64_2(int directory, const char *path, int flags)
{
    LT_IN_FLIGHT("openat");
    return lt_fd_opened(REAL(__openat64_2)(directory, path, flags), "openat", path);
}

LT_EXPORT int creat(const char *path, mode_t mode)
{
    LT_IN_FLIGHT("creat");
    return lt_fd_opened(REAL(creat)(path, mode), "creat", path);
}

LT_EXPORT int creat64(const char *path, mode_t mode)
{
    LT_IN_FLIGHT("creat");
    return lt_fd_opened(REAL(creat64)(path, mode), "creat", path);
}

LT_EXPORT int open_by_handle_at(int mount, struct file_handle *handle, int flags)
{
    LT_IN_FLIGHT("open_by_handle_at");
    return lt_fd_opened(REAL(open_by_handle_at)(mount, handle, flags), "open_by_handle_at", NULL);
}

LT_EXPORT int mkstemp(char *path)
{
    LT_IN_FLIGHT("mkstemp");
    return lt_fd_opened(REAL(mkstemp)(path), "mkstemp", path);
}

LT_EXPORT int mkstemp64(char *path)
{
    LT_IN_FLIGHT("mkstemp");
    return lt_fd_opened(REAL(mkstemp64)(path), "mkstemp", path);
}

LT_EXPORT int mkostemp(char *path, int flags)
{
    LT_IN_FLIGHT("mkostemp");
    return lt_fd_opened(REAL(mkostemp)(path, flags), "mkostemp", path);
}

LT_EXPORT int mkostemp64(char *path, int flags)
{
    LT_IN_FLIGHT("mkostemp");
    return lt_fd_opened(REAL(mkostemp64)(path, flags), "mkostemp", path);
}

LT_EXPORT int mkstemps(char *path, int suffix)
{
    LT_IN_FLIGHT("mkstemps");
    return lt_fd_opened(REAL(mkstemps)(path, suffix), "mkstemps", path);
}

LT_EXPORT int mkstemps64(char *path, int suffix)
{
    LT_IN_FLIGHT("mkstemps");
    return lt_fd_opened(REAL(mkstemps64)(path, suffix), "mkstemps", path);
}

LT_EXPORT int mkostemps(char *path, int suffix, int flags)
{
    LT_IN_FLIGHT("mkostemps");
    return lt_fd_opened(REAL(mkostemps)(path, suffix, flags), "mkostemps", path);
}

LT_EXPORT int mkostemps64(char *path, int suffix, int flags)
{
    LT_IN_FLIGHT("mkostemps");
    return lt_fd_opened(REAL(mkostemps64)(path, suffix, flags), "mkostemps", path);
}
