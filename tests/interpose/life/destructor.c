/* A library that holds a descriptor from its constructor to its destructor, and a block in a thread-local. */
#include "support.h"

static int fd;
static _Thread_local void *volatile kept;

__attribute__((constructor)) static void begin(void)
{
    fd = NULL_FD();
}

__attribute__((destructor)) static void end(void)
{
    close(fd);
}

void keep(void)
{
    kept = malloc(3);
}
