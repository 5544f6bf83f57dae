/* A preload that makes the command slow enough to show its progress. */
#include "support.h"

int stat(const char *path, struct stat *status)
{
    if (strstr(path, ".ltdump"))
        usleep(600000);
    return fstatat(AT_FDCWD, path, status, 0);
}
