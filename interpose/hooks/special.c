/* Descriptors for the kernel's own objects: events, processes, terminals and mounts. */
#include <fcntl.h>
#include <pty.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <utmp.h>
#if __GLIBC_PREREQ(2, 36)
#include <sys/mount.h>
#include <sys/pidfd.h>
#endif

#include "kinds/fd/descriptors.h"
#include "os/libc.h"
#include "record/thread.h"

LT_EXPORT int epoll_create(int size)
{
    LT_IN_FLIGHT("epoll_create");
    return lt_fd_opened(REAL(epoll_create)(size), "epoll_create", NULL);
}

LT_EXPORT int epoll_create1(int flags)
{
    LT_IN_FLIGHT("epoll_create1");
    return lt_fd_opened(REAL(epoll_create1)(flags), "epoll_create1", NULL);
}

LT_EXPORT int eventfd(unsigned count, int flags)
{
    LT_IN_FLIGHT("eventfd");
    return lt_fd_opened(REAL(eventfd)(count, flags), "eventfd", NULL);
}

LT_EXPORT int timerfd_create(clockid_t clock, int flags)
{
    LT_IN_FLIGHT("timerfd_create");
    return lt_fd_opened(REAL(timerfd_create)(clock, flags), "timerfd_create", NULL);
}

LT_EXPORT int signalfd(int fd, const sigset_t *signals, int flags)
{
    int result = REAL(signalfd)(fd, signals, flags);

    return fd == -1 ? lt_fd_opened(result, "signalfd", NULL) : result;
}

LT_EXPORT int inotify_init(void)
{
    LT_IN_FLIGHT("inotify_init");
    return lt_fd_opened(REAL(inotify_init)(), "inotify_init", NULL);
}

LT_EXPORT int inotify_init1(int flags)
{
    LT_IN_FLIGHT("inotify_init1");
    return lt_fd_opened(REAL(inotify_init1)(flags), "inotify_init1", NULL);
}

LT_EXPORT int fanotify_init(unsigned flags, unsigned event_flags)
{
    LT_IN_FLIGHT("fanotify_init");
    return lt_fd_opened(REAL(fanotify_init)(flags, event_flags), "fanotify_init", NULL);
}

LT_EXPORT int memfd_create(const char *name, unsigned flags)
{
    LT_IN_FLIGHT("memfd_create");
    return lt_fd_opened(REAL(memfd_create)(name, flags), "memfd_create", name);
}

LT_EXPORT int posix_openpt(int flags)
{
    LT_IN_FLIGHT("posix_openpt");
    return lt_fd_opened(REAL(posix_openpt)(flags), "posix_openpt", NULL);
}

LT_EXPORT int getpt(void)
{
    LT_IN_FLIGHT("getpt");
    return lt_fd_opened(REAL(getpt)(), "getpt", NULL);
}

LT_EXPORT int openpty(int *master, int *slave, char *name, const struct termios *modes,
                      const struct winsize *size)
{
    int result = REAL(openpty)(master, slave, name, modes, size);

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

#if __GLIBC_PREREQ(2, 36)
LT_EXPORT int pidfd_open(pid_t pid, unsigned flags)
{
    LT_IN_FLIGHT("pidfd_open");
    return lt_fd_opened(REAL(pidfd_open)(pid, flags), "pidfd_open", NULL);
}

LT_EXPORT int pidfd_getfd(int pidfd, int fd, unsigned flags)
{
    LT_IN_FLIGHT("pidfd_getfd");
    return lt_fd_opened(REAL(pidfd_getfd)(pidfd, fd, flags), "pidfd_getfd", NULL);
}

LT_EXPORT int fsopen(const char *type, unsigned flags)
{
    LT_IN_FLIGHT("fsopen");
    return lt_fd_opened(REAL(fsopen)(type, flags), "fsopen", type);
}

LT_EXPORT int fsmount(int fd, unsigned flags, unsigned attributes)
{
    LT_IN_FLIGHT("fsmount");
    return lt_fd_opened(REAL(fsmount)(fd, flags, attributes), "fsmount", NULL);
}

LT_EXPORT int fspick(int directory, const char *path, unsigned flags)
{
    LT_IN_FLIGHT("fspick");
    return lt_fd_opened(REAL(fspick)(directory, path, flags), "fspick", path);
}

LT_EXPORT int open_tree(int directory, const char *path, unsigned flags)
{
    LT_IN_FLIGHT("open_tree");
    return lt_fd_opened(REAL(open_tree)(directory, path, flags), "open_tree", path);
}
#endif
