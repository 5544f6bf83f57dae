/* A preload that makes the command slow enough to show its progress. */
#include "support.h"

int stat(const char *path, struct stat *status)
{
    if (strstr(path, ".ltdump"))
        usleep(600000);
    return fstatat(AT_FDCWD, path, status, 0);
}

#if !__GLIBC_PREREQ(2, 33)
/* There, stat is a wrapper in the program itself. */
int __xstat(int version, const char *path, struct stat *status)
{
    (void)version;
    return stat(path, status);
}
#endif
