/* inotify's watches. */
#include <sys/inotify.h>

#include "kinds/fd/bad_close.h"
#include "kinds/watch/watches.h"
#include "os/libc.h"
#include "record/provoke.h"
#include "record/shortage.h"

LT_EXPORT int inotify_add_watch(int fd, const char *path, uint32_t events)
{
    int number =
        LT_FAILS(LT_WATCH, "inotify_add_watch", ENOSPC) ? -1 : REAL(inotify_add_watch)(fd, path, events);

    if (number >= 0)
        lt_watch_added(fd, number, path);
    else
        lt_acquire_failed(LT_WATCH, "inotify_add_watch", errno, 0);
    return (int)lt_fd_used(fd, "inotify_add_watch", number);
}

LT_EXPORT int inotify_rm_watch(int fd, int number)
{
    int result = REAL(inotify_rm_watch)(fd, number);

    if (result == 0)
        lt_watch_removed(fd, number);
    return (int)lt_fd_used(fd, "inotify_rm_watch", result);
}
