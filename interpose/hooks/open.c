/* The functions that open one descriptor. The 64-bit and fortified names are reported as the plain ones. */
#include <fcntl.h>
#include <pty.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <utmp.h>

#include "hooks/optional.h"
#include "kinds/fd/descriptors.h"
#include "kinds/file/files.h"
#include "os/libc.h"
#include "record/provoke.h"
#include "record/thread.h"

/* The headers declare these only under _FORTIFY_SOURCE. */
int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);
int __openat_2(int directory, const char *path, int flags);
int __openat64_2(int directory, const char *path, int flags);
int __mq_open_2(const char *name, int flags);

/* Before glibc 2.34, shm_open and sem_open come here from their own libraries. What they make is an `shm`. */
static bool creates_file(int directory, const char *path, int flags, const void *caller)
{
    return flags & O_CREAT && !lt_is_call_within_glibc(caller) &&
           lt_file_would_count(directory, path, flags & O_EXCL);
}

static int opened(int fd, const char *call, const char *path, bool is_new_file)
{
    lt_fd_opened(fd, call, path);
    return is_new_file ? lt_file_created(fd, call) : fd;
}

/* A row gives the function, the name in reports, the path or noun that describes the descriptor, and the
 * parameters and arguments. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `arguments` brings its own */
#define OPENS(function, call, target, parameters, arguments)                                                 \
    LT_EXPORT int function parameters                                                                        \
    {                                                                                                        \
        LT_PENDING_CALL(call);                                                                               \
        return lt_fd_opened(LT_FAILS(LT_FD, call, EMFILE) ? -1 : REAL(function) arguments, call, target);    \
    }

/* The same for a function whose `flags` may be followed by a `mode`, and which may create `path`. */
#define OPENS_WITH_MODE(function, call, directory, parameters, arguments)                                    \
    LT_EXPORT int function parameters                                                                        \
    {                                                                                                        \
        LT_PENDING_CALL(call);                                                                               \
        va_list rest;                                                                                        \
        mode_t mode;                                                                                         \
                                                                                                             \
        va_start(rest, flags);                                                                               \
        mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;               \
        va_end(rest);                                                                                        \
        bool counts = creates_file(directory, path, flags, __builtin_return_address(0));                     \
        return opened(LT_FAILS(LT_FD, call, EMFILE) ? -1 : REAL(function) arguments, call, path, counts);    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

OPENS_WITH_MODE(open, "open", AT_FDCWD, (const char *path, int flags, ...), (path, flags, mode))
OPENS_WITH_MODE(open64, "open", AT_FDCWD, (const char *path, int flags, ...), (path, flags, mode))
OPENS_WITH_MODE(openat, "openat", directory, (int directory, const char *path, int flags, ...),
                (directory, path, flags, mode))
OPENS_WITH_MODE(openat64, "openat", directory, (int directory, const char *path, int flags, ...),
                (directory, path, flags, mode))
OPENS(__open_2, "open", path, (const char *path, int flags), (path, flags))
OPENS(__open64_2, "open", path, (const char *path, int flags), (path, flags))
OPENS(__openat_2, "openat", path, (int directory, const char *path, int flags), (directory, path, flags))
OPENS(__openat64_2, "openat", path, (int directory, const char *path, int flags), (directory, path, flags))
OPENS(open_by_handle_at, "open_by_handle_at", NULL, (int mount, struct file_handle *handle, int flags),
      (mount, handle, flags))
OPENS(__mq_open_2, "mq_open", name, (const char *name, int flags), (name, flags))
OPENS(socket, "socket", "socket", (int domain, int type, int protocol), (domain, type, protocol))
OPENS(epoll_create, "epoll_create", NULL, (int size), (size))
OPENS(epoll_create1, "epoll_create1", NULL, (int flags), (flags))
OPENS(eventfd, "eventfd", NULL, (unsigned count, int flags), (count, flags))
OPENS(timerfd_create, "timerfd_create", NULL, (clockid_t clock, int flags), (clock, flags))
OPENS(inotify_init, "inotify_init", NULL, (void), ())
OPENS(inotify_init1, "inotify_init1", NULL, (int flags), (flags))
OPENS(fanotify_init, "fanotify_init", NULL, (unsigned flags, unsigned event_flags), (flags, event_flags))
OPENS(memfd_create, "memfd_create", name, (const char *name, unsigned flags), (name, flags))
OPENS(posix_openpt, "posix_openpt", NULL, (int flags), (flags))
OPENS(getpt, "getpt", NULL, (void), ())
OPENS(openat2, "openat2", path, (int directory, const char *path, const struct open_how *how, size_t size),
      (directory, path, how, size))
OPENS(pidfd_open, "pidfd_open", NULL, (pid_t pid, unsigned flags), (pid, flags))
OPENS(pidfd_getfd, "pidfd_getfd", NULL, (int pidfd, int fd, unsigned flags), (pidfd, fd, flags))
OPENS(fsopen, "fsopen", type, (const char *type, unsigned flags), (type, flags))
OPENS(fsmount, "fsmount", NULL, (int fd, unsigned flags, unsigned attributes), (fd, flags, attributes))
OPENS(fspick, "fspick", path, (int directory, const char *path, unsigned flags), (directory, path, flags))
OPENS(open_tree, "open_tree", path, (int directory, const char *path, unsigned flags),
      (directory, path, flags))

static int create(__typeof__(creat) *real, const char *path, mode_t mode)
{
    LT_PENDING_CALL("creat");
    bool counts = lt_file_would_count(AT_FDCWD, path, false);

    return opened(LT_FAILS(LT_FD, "creat", EMFILE) ? -1 : real(path, mode), "creat", path, counts);
}

LT_EXPORT int creat(const char *path, mode_t mode)
{
    return create(REAL(creat), path, mode);
}

LT_EXPORT int creat64(const char *path, mode_t mode)
{
    return create(REAL(creat64), path, mode);
}

LT_EXPORT int signalfd(int fd, const sigset_t *signals, int flags)
{
    int result = fd == -1 && LT_FAILS(LT_FD, "signalfd", EMFILE) ? -1 : REAL(signalfd)(fd, signals, flags);

    return fd == -1 ? lt_fd_opened(result, "signalfd", NULL) : result;
}

LT_EXPORT int openpty(int *master, int *slave, char *name, const struct termios *modes,
                      const struct winsize *size)
{
    int result = LT_FAILS(LT_FD, "openpty", ENOENT) ? -1 : REAL(openpty)(master, slave, name, modes, size);

    if (result == 0)
        lt_fd_pair_opened(0, (int[]){*master, *slave}, "openpty", NULL);
    else
        lt_fd_failed("openpty");
    return result;
}

LT_EXPORT int login_tty(int fd)
{
    uint64_t epoch = lt_fd_epoch();
    int result = REAL(login_tty)(fd);

    if (result == 0 && fd > STDERR_FILENO)
        lt_fd_range_closed((unsigned)fd, (unsigned)fd, epoch, "login_tty");
    return result;
}
