/* Shared memory and named semaphores are files in /dev/shm, and can be removed as files. */
#include <fcntl.h>
#include <stdio.h>

#include "kinds/shm/shm.h"
#include "os/libc.h"

static int unlinked(int result, int directory, const char *path, const char *call)
{
    if (result == 0)
        lt_ipc_unlinked(directory, path, call);
    return result;
}

/* Before glibc 2.34, shm_unlink and sem_unlink come here from their own libraries. Their hooks record it. */
LT_EXPORT int unlink(const char *path)
{
    if (lt_is_call_within_glibc(__builtin_return_address(0)))
        return REAL(unlink)(path);
    return unlinked(REAL(unlink)(path), AT_FDCWD, path, "unlink");
}

LT_EXPORT int unlinkat(int directory, const char *path, int flags)
{
    return unlinked(REAL(unlinkat)(directory, path, flags), directory, path, "unlinkat");
}

LT_EXPORT int remove(const char *path)
{
    return unlinked(REAL(remove)(path), AT_FDCWD, path, "remove");
}
