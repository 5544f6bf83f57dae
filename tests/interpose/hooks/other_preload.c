/* Somebody else's preload. A macro chooses the function that it replaces. */
#include "support.h"

#if defined(LAZY_MALLOC)
/* dlsym may allocate. */
void *malloc(size_t size)
{
    static void *(*next)(size_t);

    if (!next)
        next = dlsym(RTLD_NEXT, "malloc");
    return next(size);
}
#elif defined(INTERRUPTED_CLOSE)
int close(int fd)
{
    syscall(SYS_close, fd);
    errno = EINTR;
    return -1;
}
#else
int dup(int fd)
{
    ok(write(1, "wrapped", 7));
    return ((int (*)(int))dlsym(RTLD_NEXT, "dup"))(fd);
}
#endif
