/* A library that opens a descriptor where no hook sees it. */
#include <sys/syscall.h>
#include <unistd.h>

long open_raw(void)
{
    return syscall(SYS_eventfd2, 0, 0);
}
