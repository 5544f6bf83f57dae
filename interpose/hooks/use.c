/* The functions that use a descriptor. A call that succeeds costs one more call and a comparison. fstat and
 * fcntl's queries are left out: programs use them to ask whether a number is open. */
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "kinds/fd/bad_close.h"
#include "os/libc.h"

/* The headers declare these only under _FORTIFY_SOURCE. */
ssize_t __read_chk(int fd, void *data, size_t size, size_t room);
ssize_t __pread_chk(int fd, void *data, size_t size, off_t at, size_t room);
ssize_t __pread64_chk(int fd, void *data, size_t size, off64_t at, size_t room);
ssize_t __recv_chk(int fd, void *data, size_t size, size_t room, int flags);

/* NOLINTBEGIN(bugprone-macro-parentheses): `arguments` brings its own */
#define USES(type, function, call, parameters, arguments)                                                    \
    LT_EXPORT type function parameters                                                                       \
    {                                                                                                        \
        return (type)lt_fd_used(fd, call, REAL(function) arguments);                                         \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

USES(ssize_t, read, "read", (int fd, void *data, size_t size), (fd, data, size))
USES(ssize_t, write, "write", (int fd, const void *data, size_t size), (fd, data, size))
USES(ssize_t, readv, "readv", (int fd, const struct iovec *parts, int count), (fd, parts, count))
USES(ssize_t, writev, "writev", (int fd, const struct iovec *parts, int count), (fd, parts, count))
USES(ssize_t, pread, "pread", (int fd, void *data, size_t size, off_t at), (fd, data, size, at))
USES(ssize_t, pread64, "pread", (int fd, void *data, size_t size, off64_t at), (fd, data, size, at))
USES(ssize_t, pwrite, "pwrite", (int fd, const void *data, size_t size, off_t at), (fd, data, size, at))
USES(ssize_t, pwrite64, "pwrite", (int fd, const void *data, size_t size, off64_t at), (fd, data, size, at))
USES(ssize_t, __read_chk, "read", (int fd, void *data, size_t size, size_t room), (fd, data, size, room))
USES(ssize_t, __pread_chk, "pread", (int fd, void *data, size_t size, off_t at, size_t room),
     (fd, data, size, at, room))
USES(ssize_t, __pread64_chk, "pread", (int fd, void *data, size_t size, off64_t at, size_t room),
     (fd, data, size, at, room))
USES(off_t, lseek, "lseek", (int fd, off_t at, int from), (fd, at, from))
USES(off64_t, lseek64, "lseek", (int fd, off64_t at, int from), (fd, at, from))
USES(int, ftruncate, "ftruncate", (int fd, off_t size), (fd, size))
USES(int, ftruncate64, "ftruncate", (int fd, off64_t size), (fd, size))
USES(int, fsync, "fsync", (int fd), (fd))
USES(int, fdatasync, "fdatasync", (int fd), (fd))
USES(int, flock, "flock", (int fd, int operation), (fd, operation))
USES(ssize_t, send, "send", (int fd, const void *data, size_t size, int flags), (fd, data, size, flags))
USES(ssize_t, sendto, "sendto",
     (int fd, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG to, socklen_t length),
     (fd, data, size, flags, to, length))
USES(ssize_t, sendmsg, "sendmsg", (int fd, const struct msghdr *message, int flags), (fd, message, flags))
USES(ssize_t, recv, "recv", (int fd, void *data, size_t size, int flags), (fd, data, size, flags))
USES(ssize_t, __recv_chk, "recv", (int fd, void *data, size_t size, size_t room, int flags),
     (fd, data, size, room, flags))
USES(ssize_t, recvfrom, "recvfrom",
     (int fd, void *data, size_t size, int flags, __SOCKADDR_ARG from, socklen_t *length),
     (fd, data, size, flags, from, length))
USES(int, bind, "bind", (int fd, __CONST_SOCKADDR_ARG address, socklen_t length), (fd, address, length))
USES(int, connect, "connect", (int fd, __CONST_SOCKADDR_ARG address, socklen_t length), (fd, address, length))
USES(int, listen, "listen", (int fd, int backlog), (fd, backlog))
USES(int, shutdown, "shutdown", (int fd, int how), (fd, how))
USES(int, setsockopt, "setsockopt", (int fd, int level, int name, const void *value, socklen_t length),
     (fd, level, name, value, length))
USES(int, epoll_wait, "epoll_wait", (int fd, struct epoll_event *events, int room, int timeout),
     (fd, events, room, timeout))
USES(int, epoll_pwait, "epoll_pwait",
     (int fd, struct epoll_event *events, int room, int timeout, const sigset_t *mask),
     (fd, events, room, timeout, mask))

/* An event loop often takes a descriptor out after its close, which has done that already. */
LT_EXPORT int epoll_ctl(int fd, int operation, int watched, struct epoll_event *event)
{
    long result = lt_fd_used(fd, "epoll_ctl", REAL(epoll_ctl)(fd, operation, watched, event));

    return (int)(operation == EPOLL_CTL_DEL ? result : lt_fd_used(watched, "epoll_ctl", result));
}
