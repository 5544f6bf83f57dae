/* Calls on a descriptor that the program has closed. */
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "support.h"

#define REFUSED(call) CHECK((call) == -1 && errno == EBADF)

static int closed(int fd)
{
    ok(close(fd)); // the close
    return fd;
}

int main(void)
{
    int poller = ok(epoll_create1(0)), fd;
    struct stat status;
    char byte;

    TEST("read", REFUSED(read(closed(NULL_FD()), &byte, 1)));        // expect: use-after-release fd note
    TEST("write", REFUSED(write(closed(NULL_FD()), "", 1)));         // expect: use-after-release fd note
    TEST("send", REFUSED(send(closed(NULL_FD()), "", 1, 0)));        // expect: use-after-release fd note
    TEST("ioctl", REFUSED(ioctl(closed(NULL_FD()), FIONREAD, &fd))); // expect: use-after-release fd note
    TEST("fcntl", REFUSED(fcntl(closed(NULL_FD()), F_SETFL, 0)));    // expect: use-after-release fd note
    TEST("dup", REFUSED(dup(closed(NULL_FD()))));                    // expect: use-after-release fd note
    TEST("accept", REFUSED(accept(closed(NULL_FD()), NULL, NULL)));  // expect: use-after-release fd note
    TEST("add", fd = closed(NULL_FD()));                             // expect: use-after-release fd note
    TEST("in a later test", REFUSED(epoll_ctl(poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){0})));

    TEST("asks", REFUSED(fcntl(closed(NULL_FD()), F_GETFD)), REFUSED(fstat(closed(NULL_FD()), &status)));
    TEST("takes out", REFUSED(epoll_ctl(poller, EPOLL_CTL_DEL, closed(NULL_FD()), NULL)));
    TEST("never open", REFUSED(read(99, &byte, 1)), REFUSED(read(-1, &byte, 1)));
    TEST("wrong mode", fd = NULL_FD(), REFUSED(write(fd, "", 1)), close(fd));
    TEST("opened unseen", fd = ok(syscall(SYS_openat, AT_FDCWD, "/", O_RDONLY)), REFUSED(write(fd, "", 1)),
         close(fd));
    close(poller);
    return 0;
}
