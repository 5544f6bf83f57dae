/* What the tests use that old versions of glibc lack. */
#ifndef OLDER_H
#define OLDER_H

#include <fcntl.h>
#include <sys/wait.h>

#include "interpose/format/compat.h"

#if !__GLIBC_PREREQ(2, 29)
#define posix_spawn_file_actions_addchdir_np(actions, path) ((void)0)
#endif
#if !__GLIBC_PREREQ(2, 30)
#define gettid() ((pid_t)syscall(SYS_gettid))
#define tgkill(pid, thread, number) ((int)syscall(SYS_tgkill, pid, thread, number))
#endif
#if !__GLIBC_PREREQ(2, 31)
#define pthread_clockjoin_np(thread, result, clock, end) pthread_timedjoin_np(thread, result, end)
#endif
#if !__GLIBC_PREREQ(2, 34)
static inline int close_range(unsigned first, unsigned last, unsigned flags)
{
    for (unsigned fd = first; fd <= last && fd < 1024 && !flags; fd++)
        if (syscall(SYS_fcntl, fd, F_GETFD) >= 0)
            close((int)fd);
    return 0;
}
#define posix_spawn_file_actions_addclosefrom_np posix_spawn_file_actions_addclose
#define closefrom(first) ((void)close_range(first, ~0U, 0))
#endif
#if !__GLIBC_PREREQ(2, 36)
#define P_PIDFD ((idtype_t)3)
#endif

#endif
