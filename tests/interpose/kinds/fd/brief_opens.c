/* glibc opens files where no hook sees it. On another thread, that is no leak of whichever test is running.
 */
#include <pwd.h>

#include "support.h"

static _Atomic int done;

static void *look_up_users(void *unused)
{
    struct passwd entry, *found;
    char buffer[1024];

    while (!done)
        getpwuid_r(0, &entry, buffer, sizeof buffer, &found);
    return unused;
}

int main(void)
{
    pthread_t thread = start_thread(look_up_users, NULL);

    for (int i = 0; i < 500; i++)
        TEST("bystander", usleep(100));
    done = 1;
    return pthread_join(thread, NULL);
}
