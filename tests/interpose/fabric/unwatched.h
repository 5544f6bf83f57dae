/* Shows that a stretch of code runs none of leaktrail's, by taking away the right to run it. */
#ifndef UNWATCHED_H
#define UNWATCHED_H

#include <link.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "support.h"

static inline long to_the_kernel(long number, long a, const void *b, long c, long d)
{
#ifdef __x86_64__
    register long fourth __asm__("r10") = d, fifth __asm__("r8") = 0, sixth __asm__("r9") = 0;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    a = number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = (long)b,
                     x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = 0, x5 __asm__("x5") = 0;

    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    a = x0;
#endif
    errno = a < 0 ? (int)-a : errno;
    return a < 0 ? -1 : a;
}

/* A software provider moves its data with system calls, whose hooks look for EBADF. These take their place.
 */
ssize_t read(int fd, void *data, size_t size)
{
    return to_the_kernel(SYS_read, fd, data, (long)size, 0);
}

ssize_t write(int fd, const void *data, size_t size)
{
    return to_the_kernel(SYS_write, fd, data, (long)size, 0);
}

ssize_t send(int fd, const void *data, size_t size, int flags)
{
    return to_the_kernel(SYS_sendto, fd, data, (long)size, flags);
}

ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    return to_the_kernel(SYS_sendmsg, fd, message, flags, 0);
}

ssize_t recv(int fd, void *data, size_t size, int flags)
{
    return to_the_kernel(SYS_recvfrom, fd, data, (long)size, flags);
}

int epoll_wait(int fd, struct epoll_event *events, int room, int timeout)
{
    return (int)to_the_kernel(SYS_epoll_pwait, fd, events, room, timeout);
}

static struct {
    uintptr_t start, size;
} leaktrail_code;

static inline int find_leaktrail_code(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; strstr(object->dlpi_name, "libleaktrail.so") && i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_LOAD && object->dlpi_phdr[i].p_flags & PF_X) {
            leaktrail_code.start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
            leaktrail_code.size = object->dlpi_phdr[i].p_memsz;
        }
    }
    return 0;
}

static inline void allow_leaktrail(int allowed)
{
    dl_iterate_phdr(find_leaktrail_code, NULL);
    CHECK(leaktrail_code.size);
    ok(mprotect((void *)leaktrail_code.start, leaktrail_code.size, PROT_READ | (allowed ? PROT_EXEC : 0)));
}

#endif
