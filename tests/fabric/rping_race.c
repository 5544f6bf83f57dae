/* Preloaded into rping, with and without leaktrail. rping closes its event channel without stopping the
 * thread that reads it. If that thread is already waiting, it waits on until the process ends. If it comes
 * too late, it complains and calls exit. Here it waits in both cases. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void perror(const char *s)
{
    int error = errno;

    while (error == EBADF && strcmp(s, "rdma_get_cm_event") == 0)
        pause();
    fprintf(stderr, "%s: %s\n", s, strerror(error));
}
