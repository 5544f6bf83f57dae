/* Closing and duplicating descriptors, and pipes. */
#include <fcntl.h>
#include <limits.h>
#include <mqueue.h>
#include <stdarg.h>
#include <sys/ioctl.h>

#include "hooks/optional.h"
#include "kinds/fd/cloexec.h"
#include "kinds/fd/descriptors.h"
#include "os/libc.h"
#include "record/provoke.h"
#include "record/thread.h"

/* Linux releases the number even when close reports an error. */
static int close_directly(int (*real)(int), const char *call, int fd, const void *caller)
{
    LT_PENDING_CALL(call);
    bool absent = lt_fd_closing(fd, call, LT_DIRECTLY);
    int result = real(fd);

    lt_bad_close_count_run(fd, caller);
    return absent ? lt_bad_close_returned(fd, call, result) : result;
}

LT_EXPORT int close(int fd)
{
    return close_directly(REAL(close), "close", fd, __builtin_return_address(0));
}

LT_EXPORT int mq_close(mqd_t queue)
{
    return close_directly(REAL(mq_close), "mq_close", queue, __builtin_return_address(0));
}

LT_EXPORT int close_range(unsigned first, unsigned last, int flags)
{
    uint64_t epoch = lt_fd_epoch();
    int result = REAL(close_range)(first, last, flags);

    if (result == 0 && !(flags & CLOSE_RANGE_CLOEXEC))
        lt_fd_range_closed(first, last, epoch, "close_range");
    if (result == 0 && last >= INT_MAX)
        lt_cloexec_intended(0, first - !!first);
    return result;
}

LT_EXPORT void closefrom(int first)
{
    uint64_t epoch = lt_fd_epoch();

    REAL(closefrom)(first);
    lt_fd_range_closed(first < 0 ? 0 : (unsigned)first, UINT_MAX, epoch, "closefrom");
    lt_cloexec_intended(0, first > 0 ? (unsigned)first - 1 : 0);
}

LT_EXPORT int dup(int fd)
{
    LT_PENDING_CALL("dup");
    return lt_fd_duplicated(LT_FAILS(LT_FD, "dup", EMFILE) ? -1 : REAL(dup)(fd), "dup", fd, false);
}

/* dup2() is how a program passes a descriptor on, so both numbers are meant to be inherited. */
static int placed(int result, const char *call, int fd)
{
    if (lt_fd_duplicated(result, call, fd, true) >= 0) {
        lt_cloexec_intended((unsigned)fd, (unsigned)fd);
        lt_cloexec_intended((unsigned)result, (unsigned)result);
    }
    return result;
}

LT_EXPORT int dup2(int fd, int target)
{
    LT_PENDING_CALL("dup2");
    return placed(REAL(dup2)(fd, target), "dup2", fd);
}

LT_EXPORT int dup3(int fd, int target, int flags)
{
    LT_PENDING_CALL("dup3");
    return placed(REAL(dup3)(fd, target, flags), "dup3", fd);
}

/* Every command's argument fits in a pointer, which is how glibc itself passes it on. */
static int control(__typeof__(fcntl) *real, int fd, int command, va_list rest)
{
    void *argument = va_arg(rest, void *);
    bool duplicates = command == F_DUPFD || command == F_DUPFD_CLOEXEC;
    int result = duplicates && LT_FAILS(LT_FD, "fcntl", EMFILE) ? -1 : real(fd, command, argument);

    if (command == F_SETFD && result == 0 && !((uintptr_t)argument & FD_CLOEXEC))
        lt_cloexec_intended((unsigned)fd, (unsigned)fd);
    else if (command == F_GETFD && result == 0)
        lt_cloexec_queried(fd);
    else if (command != F_GETFD && command != F_GETFL && !duplicates)
        lt_fd_used(fd, "fcntl", result);
    return duplicates ? lt_fd_duplicated(result, "fcntl", fd, false) : result;
}

LT_EXPORT int fcntl(int fd, int command, ...)
{
    va_list rest;

    va_start(rest, command);
    int result = control(REAL(fcntl), fd, command, rest);
    va_end(rest);
    return result;
}

LT_EXPORT int fcntl64(int fd, int command, ...)
{
    va_list rest;

    va_start(rest, command);
    int result = control(REAL(fcntl64), fd, command, rest);
    va_end(rest);
    return result;
}

/* Python clears FD_CLOEXEC in this way. */
LT_EXPORT int ioctl(int fd, unsigned long request, ...)
{
    va_list rest;
    int result;

    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (request != FIONCLEX)
        return (int)lt_fd_used(fd, "ioctl", REAL(ioctl)(fd, request, argument));
    if ((result = REAL(ioctl)(fd, request, argument)) == 0)
        lt_cloexec_intended((unsigned)fd, (unsigned)fd);
    return result;
}

LT_EXPORT int pipe(int fds[2])
{
    LT_PENDING_CALL("pipe");
    return lt_fd_pair_opened(LT_FAILS(LT_FD, "pipe", EMFILE) ? -1 : REAL(pipe)(fds), fds, "pipe", "pipe");
}

LT_EXPORT int pipe2(int fds[2], int flags)
{
    LT_PENDING_CALL("pipe2");
    return lt_fd_pair_opened(LT_FAILS(LT_FD, "pipe2", EMFILE) ? -1 : REAL(pipe2)(fds, flags), fds, "pipe2",
                             "pipe");
}
