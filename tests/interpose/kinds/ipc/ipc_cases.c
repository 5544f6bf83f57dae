/* Small programs about POSIX shared memory. The first argument of each is the object's name. */
#include <time.h>

#include "cases.h"

static int create(const char *name)
{
    return close(ok(shm_open(name, O_CREAT | O_RDWR, 0600)));
}

CASE(leave)
{
    ok(create(arguments[0]));
}

CASE(crash)
{
    create(arguments[0]);
    abort();
}

/* Creates as many as the second argument says, and removes every other one where no hook sees it. */
CASE(churn)
{
    char path[100], *name = path + strlen("/dev/shm");

    for (int i = to_int(arguments[1]); i > 0; i--) {
        snprintf(path, sizeof path, "/dev/shm/%s%d", arguments[0], i);
        create(name);
        ok(i % 2 ? shm_unlink(name) : syscall(SYS_unlinkat, AT_FDCWD, path, 0));
    }
}

static NOINLINE void forget(const char *name)
{
    int fd = NULL_FD();
    timer_t timer;

    ok(create(name));
    ok(timer_create(CLOCK_MONOTONIC, NULL, &timer));
    ok(system(""));
    ok(close(fd));
}

/* Leaves the object and a timer, and passes a descriptor to a shell. */
CASE(one_of_each)
{
    TEST("t", forget(arguments[0]));
}
