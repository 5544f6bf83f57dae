#include <sys/socket.h>

#include "kinds/fd/descriptors.h"
#include "os/libc.h"
#include "record/provoke.h"
#include "record/thread.h"

#ifndef SCM_PIDFD
#define SCM_PIDFD 4 /* Linux 6.5 */
#endif

LT_EXPORT int socketpair(int domain, int type, int protocol, int fds[2])
{
    LT_PENDING_CALL("socketpair");
    return lt_fd_pair_opened(
        LT_FAILS(LT_FD, "socketpair", EMFILE) ? -1 : REAL(socketpair)(domain, type, protocol, fds), fds,
        "socketpair", "socket");
}

LT_EXPORT int accept(int fd, __SOCKADDR_ARG address, socklen_t *size)
{
    LT_PENDING_CALL_ON("accept", (uint64_t)fd + 1);
    return lt_fd_opened(LT_FAILS(LT_FD, "accept", EMFILE)
                            ? -1
                            : (int)lt_fd_used(fd, "accept", REAL(accept)(fd, address, size)),
                        "accept", "socket");
}

LT_EXPORT int accept4(int fd, __SOCKADDR_ARG address, socklen_t *size, int flags)
{
    LT_PENDING_CALL_ON("accept4", (uint64_t)fd + 1);
    return lt_fd_opened(LT_FAILS(LT_FD, "accept4", EMFILE)
                            ? -1
                            : (int)lt_fd_used(fd, "accept4", REAL(accept4)(fd, address, size, flags)),
                        "accept4", "socket");
}

static void received(struct msghdr *message, const char *call)
{
    for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part)) {
        if (part->cmsg_level != SOL_SOCKET || (part->cmsg_type != SCM_RIGHTS && part->cmsg_type != SCM_PIDFD))
            continue;
        for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= part->cmsg_len; at += sizeof(int)) {
            int fd;

            memcpy(&fd, CMSG_DATA(part) + at, sizeof fd);
            lt_fd_opened(fd, call, NULL);
        }
    }
}

LT_EXPORT ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
    ssize_t size = REAL(recvmsg)(fd, message, flags);

    if (size >= 0)
        received(message, "recvmsg");
    return lt_fd_used(fd, "recvmsg", size);
}

LT_EXPORT int recvmmsg(int fd, struct mmsghdr *messages, unsigned capacity, int flags,
                       struct timespec *timeout)
{
    int count = REAL(recvmmsg)(fd, messages, capacity, flags, timeout);

    for (int i = 0; i < count; i++)
        received(&messages[i].msg_hdr, "recvmmsg");
    return (int)lt_fd_used(fd, "recvmmsg", count);
}
